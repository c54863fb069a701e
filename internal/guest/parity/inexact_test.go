//go:build unix

package parity

import (
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/script"
)

// Node has an answer for each of these, so the scripts in testdata can't hold them.
func TestWhatIntlLacksThrows(t *testing.T) {
	runner := newRunner(t)
	for source, want := range map[string]string{
		`(1).toLocaleString("de-CH")`:                      `the locale "de-CH"; use one of en-US`,
		`new Intl.ListFormat(["ru", "en"])`:                `the locale "ru"`,
		`new Intl.NumberFormat("en-u-nu-arab")`:            `the numbering system "arab"`,
		`new Intl.NumberFormat("en").formatRange(1, 2)`:    "formatRange",
		`new Intl.Collator("zh", { collation: "stroke" })`: `the collation "stroke"`,
		`"王".localeCompare("李", "zh")`:                     "the place of U+738B",
		`"I".toLocaleLowerCase("tr")`:                      `the rules of case for "tr"`,
	} {
		s := script.Script{Source: `try { ` + source + ` } catch (error) { return String(error) }`}
		got, _, err := script.Eval[string](t.Context(), runner, s)
		if err != nil || !strings.HasPrefix(got, "RangeError: the embedded runtime lacks") || !strings.Contains(got, want) {
			t.Errorf("%s\ngives %q, %v; want a RangeError with %s", source, got, err, want)
		}
	}
}

func TestAHostsOwnLanguageBreaksNoScript(t *testing.T) {
	const source = `return (1234.5).toLocaleString() + " in " + new Intl.NumberFormat().resolvedOptions().locale`
	got, _, err := script.Eval[string](t.Context(), newRunner(t), script.Script{Source: source, Env: []string{"LC_ALL=ru_RU.UTF-8"}})
	if got != "1,234.5 in en-US" {
		t.Errorf("got %q, %v", got, err)
	}
}
