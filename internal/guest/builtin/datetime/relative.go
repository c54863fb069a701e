package datetime

import (
	"cmp"
	"strings"
)

// phrases is how a locale tells a distance in one unit and style.
type phrases struct {
	// Counted holds the future's singular and plural, and then the past's. Each has # for the number.
	Counted []string `json:"counted"`
	// Named holds entries such as "-1 yesterday".
	Named []string `json:"named"`
	// SingularBelowTwo says that 0 and 1.5 take the singular too.
	SingularBelowTwo bool `json:"singularBelowTwo"`
}

func relative(locale, unit, style string) (phrases, error) {
	t, err := loadLocale(locale)
	if err != nil {
		return phrases{}, err
	}
	counted := t.phraseList(unit, style)
	if len(counted) == 2 {
		counted = []string{counted[0], counted[0], counted[1], counted[1]}
	}
	return phrases{counted, t.phraseList(unit+"-named", style), t.value("locale", "singular") == "below-2"}, nil
}

// phraseList takes all styles from the same file. One that has no row is like the next wider one.
func (t *table) phraseList(key, style string) []string {
	for t.own("relative", key) == "" && t.parent != nil {
		t = t.parent
	}
	row := t.own("relative", key)
	if style != "long" {
		row = cmp.Or(t.own("relative", key+"-"+style), t.own("relative", key+"-short"), row)
	}
	return strings.Split(withSpaces(row), "|")
}
