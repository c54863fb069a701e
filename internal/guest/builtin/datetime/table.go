package datetime

import (
	"embed"
	"iter"
	"strings"
	"sync"
)

//go:embed data/*.txt
var data embed.FS

// A table is a file of data: the text of each section, by name. Rows are found in that text as they are needed.
type table struct {
	name     string
	sections map[string]string
	parent   *table
}

var tables sync.Map

// loadTable gives nil if there is no such file.
func loadTable(name string) *table {
	if loaded, ok := tables.Load(name); ok {
		return loaded.(*table)
	}
	text, err := data.ReadFile("data/" + name + ".txt")
	if err != nil {
		return nil
	}
	t := &table{name: name, sections: map[string]string{}}
	for _, section := range strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n[")[1:] {
		title, rows, _ := strings.Cut(section, "]")
		t.sections[title] = rows
	}
	if parent := t.own("locale", "parent"); parent != "" {
		t.parent = loadTable(parent)
	}
	tables.Store(name, t)
	return t
}

// rows gives the keys and values of a section of this file alone.
func (t *table) rows(section string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(t.sections[section]) {
			key, value, ok := strings.Cut(line, " ")
			if ok && key != "#" && !yield(key, strings.Trim(value, " \n")) {
				return
			}
		}
	}
}

// own gives a value from this file alone, as it is written, or "".
func (t *table) own(section, key string) string {
	_, rest, _ := strings.Cut(t.sections[section], "\n"+key+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimLeft(value, " ")
}

// value gives a value from this file or else its parents, as it is written, or "".
func (t *table) value(section, key string) string {
	for ; t != nil; t = t.parent {
		if value := t.own(section, key); value != "" {
			return value
		}
	}
	return ""
}

// text is value, for what will be printed.
func (t *table) text(section, key string) string { return withSpaces(t.value(section, key)) }

// withSpaces restores the two spaces that the files spell visibly.
func withSpaces(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "~", "\u202f"), "_", "\u00a0")
}

// fill replaces {name} in a template.
func fill(template, name, value string) string {
	return strings.Replace(template, "{"+name+"}", value, 1)
}
