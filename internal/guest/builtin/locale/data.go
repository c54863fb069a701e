package locale

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
)

//go:embed data
var dataFiles embed.FS

// A table holds one file of the folder data.
type table struct {
	values map[string]string
	parent *table
}

var tables sync.Map // by name

func loadTable(name string) (*table, error) {
	if loaded, ok := tables.Load(name); ok {
		return loaded.(*table), nil
	}
	file, err := dataFiles.ReadFile("data/" + name + ".txt")
	if err != nil {
		return nil, fmt.Errorf("there is no locale %q", name)
	}
	t := &table{values: map[string]string{}}
	text := string(file)
	for _, spelling := range [][2]string{{"\r", ""}, {"\n  ", " "}, {"_", "\u00a0"}, {"~", "\u202f"}} {
		text = strings.ReplaceAll(text, spelling[0], spelling[1])
	}
	for line := range strings.SplitSeq(text, "\n") {
		if key, value, ok := strings.Cut(line, ": "); ok && !strings.HasPrefix(line, "//") {
			t.values[key] = value
		}
	}
	if parent, ok := t.values["like"]; ok {
		if t.parent, err = loadTable(parent); err != nil {
			return nil, err
		}
	}
	tables.Store(name, t)
	return t, nil
}

// get gives the value of the first of the keys that the locale has or inherits, or "".
func (t *table) get(keys ...string) string {
	for _, key := range keys {
		for from := t; from != nil; from = from.parent {
			if value, ok := from.values[key]; ok {
				return value
			}
		}
	}
	return ""
}

// width gives the long, short or narrow form of a value.
func (t *table) width(key, width string) string {
	all := strings.Split(t.get(key), " | ")
	at := slices.Index([]string{"long", "short", "narrow"}, width)
	return all[min(max(at, 0), len(all)-1)]
}

// symbol looks for a currency in the lists of symbols that have this key. It gives "" if none has it.
func (t *table) symbol(key, currency string) string {
	for from := t; from != nil; from = from.parent {
		for entry := range strings.SplitSeq(from.values[key], " ") {
			codes, symbol, hasSymbol := strings.Cut(entry, "=")
			switch {
			case !strings.Contains(codes, currency):
			case hasSymbol:
				return symbol
			default:
				return currency
			}
		}
	}
	return ""
}

// A noun is a text in the singular and in the plural.
type noun struct{ one, other string }

// parseNoun reads "foot;feet" or "day(s)".
func parseNoun(text string) noun {
	if one, other, ok := strings.Cut(text, ";"); ok {
		return noun{one, other}
	}
	var n noun
	for text != "" {
		var stem, ending string
		stem, text, _ = strings.Cut(text, "(")
		ending, text, _ = strings.Cut(text, ")")
		n.one += stem
		n.other += stem + ending
	}
	return n
}

// in gives the form for a plural category. No locale here has a form of its own for "many".
func (n noun) in(category string) string {
	if category == "one" {
		return n.one
	}
	return n.other
}
