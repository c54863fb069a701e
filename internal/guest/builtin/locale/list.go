package locale

import "strings"

type listOptions struct {
	Data  string `json:"data"`
	Type  string `json:"type"`
	Style string `json:"style"`
}

func formatList(options listOptions, items []string) (string, error) {
	all, err := listParts(options, items)
	return all.String(), err
}

func listParts(options listOptions, items []string) (parts, error) {
	t, err := loadTable(options.Data)
	if err != nil {
		return nil, err
	}
	three, two, hasTwo := strings.Cut(t.width("list "+options.Type, options.Style), ";")
	middle, last, _ := strings.Cut(strings.Trim(three, "AC"), "B")
	if hasTwo && len(items) == 2 {
		last = strings.Trim(two, "AB")
	}
	var out parts
	for i, item := range items {
		switch {
		case i == 0:
		case i < len(items)-1:
			out = out.add("literal", middle)
		case options.Data == "es":
			out = out.add("literal", spanishJoint(last, item))
		default:
			out = out.add("literal", last)
		}
		out = out.add("element", item)
	}
	return out, nil
}

// spanishJoint changes y to e before the sound of i, and o to u before the sound of o.
func spanishJoint(joint, next string) string {
	start := []byte(next[:min(len(next), 3)])
	for i, c := range start {
		if c >= 'A' && c <= 'Z' {
			start[i] += 'a' - 'A'
		}
	}
	word := string(start)
	sound := strings.TrimPrefix(word, "h")
	switch {
	case joint == " y " && strings.HasPrefix(sound, "i") && word != "hia" && word != "hie":
		return " e "
	case joint == " o " && (strings.HasPrefix(sound, "o") || strings.HasPrefix(word, "8") || word == "11" || word == "11 "):
		return " u "
	}
	return joint
}
