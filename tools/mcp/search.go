package mcp

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script"
)

const (
	maxQuery    = 1000    // bytes
	maxDeclared = 20      // tools in one answer
	maxNamed    = 500     // further matches, by name
	maxChanged  = 200     // bytes of the names of new tools, of changed ones, and of those that are gone
	maxIndexed  = 8 << 10 // bytes of a description
)

// fillers say nothing about which tool is meant.
const fillers = " a an and are by for from how i in is it me my of on or that the this to with "

// catalog is the tools at one time. It does not change.
type catalog struct {
	all     []script.Tool
	caps    map[string]int // those of Budget.PerTool that hold for any of them
	entries []indexed      // those that a model may find
	effect  script.Effect  // the most that any of these may do
}

// indexed is a tool with its words, each list as " one two ".
type indexed struct {
	script.Tool
	name, description string
}

// newCatalog leaves out the tools of which the ceiling would refuse every call.
func newCatalog(mode script.CodeMode) *catalog {
	c := &catalog{all: mode.Tools, caps: map[string]int{}, effect: script.Read}
	for _, tool := range mode.Tools {
		for key, most := range mode.Budget.PerTool {
			if strings.HasPrefix(key+":", fullName(tool)+":") {
				c.caps[key] = most
			}
		}
		effect := cmp.Or(tool.Effect, script.Destructive)
		if tool.Classify != nil {
			effect = cmp.Or(mode.Ceiling, script.Destructive)
		}
		if !mode.Ceiling.AtLeast(effect) {
			continue
		}
		if effect.AtLeast(c.effect) {
			c.effect = effect
		}
		name := tool.Namespace + " " + tool.Name
		c.entries = append(c.entries, indexed{tool, index(name), index(tool.Description[:min(len(tool.Description), maxIndexed)])})
	}
	return c
}

func fullName(tool script.Tool) string { return tool.Namespace + "." + tool.Name }

// since words how c differs from an earlier catalog, or gives "".
func (c *catalog) since(before *catalog) string {
	if c == before {
		return ""
	}
	was := map[string]script.Tool{}
	for _, entry := range before.entries {
		was[fullName(entry.Tool)] = entry.Tool
	}
	names := map[string][]string{}
	for _, now := range c.entries {
		name := fullName(now.Tool)
		if old, known := was[name]; !known {
			names["new"] = append(names["new"], name)
		} else if old.Effect != now.Effect || old.Description != now.Description || !bytes.Equal(old.Input, now.Input) || !bytes.Equal(old.Output, now.Output) {
			names["changed"] = append(names["changed"], name)
		}
		delete(was, name)
	}
	names["gone"] = slices.Sorted(maps.Keys(was))
	var parts []string
	for _, kind := range []string{"new", "changed", "gone"} {
		if len(names[kind]) > 0 {
			parts = append(parts, kind+": "+advice.Clip(strings.Join(names[kind], ", "), maxChanged))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "the functions have changed, and search_tools gives them as they are now; " + strings.Join(parts, "; ")
}

// index has getHTMLPage both whole and in parts.
func index(text string) string {
	var parted strings.Builder
	runes := []rune(text)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			parted.WriteByte(' ')
		}
		parted.WriteRune(r)
	}
	return " " + strings.Join(words(text+" "+parted.String()), " ") + " "
}

// words gives the distinct words of text, in lower case and without the endings of English plurals.
func words(text string) []string {
	list := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	list = slices.DeleteFunc(list, func(word string) bool { return strings.Contains(fillers, " "+word+" ") })
	for i, word := range list {
		for _, ending := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"ches", "ch"}, {"xes", "x"}, {"ss", "ss"}, {"s", ""}} {
			if stem, ok := strings.CutSuffix(word, ending[0]); ok && len(stem) > 1 {
				list[i] = stem + ending[1]
				break
			}
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// weight is how well one word of a query fits the tool, from 0. It may be the start of a word, and in
// scripts that are written without spaces any part of one.
func (t *indexed) weight(word string) float64 {
	if word[0] <= unicode.MaxASCII {
		word = " " + word
	}
	switch {
	case strings.Contains(t.name, word+" "):
		return 4
	case strings.Contains(t.name, word):
		return 3
	case strings.Contains(t.description, word):
		return 1
	}
	return 0
}

// match gives the tools that have all of the query's words or, if there are none, those that have any. The
// best come first: rare words count for more, and so do names.
func (c *catalog) match(query string) (tools []script.Tool) {
	type hit struct {
		tool  script.Tool
		score float64
		words int
	}
	hits, wanted := make([]hit, len(c.entries)), words(query)
	for i, entry := range c.entries {
		hits[i].tool = entry.Tool
	}
	for _, word := range wanted {
		weights, having := make([]float64, len(hits)), 0.0
		for i := range c.entries {
			if weights[i] = c.entries[i].weight(word); weights[i] > 0 {
				hits[i].words++
				having++
			}
		}
		for i := range hits {
			hits[i].score += weights[i] * math.Log1p(float64(len(hits))/max(having, 1))
		}
	}
	least := 1
	if slices.ContainsFunc(hits, func(h hit) bool { return h.words == len(wanted) }) {
		least = len(wanted)
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
	for _, h := range hits {
		if h.words >= least {
			tools = append(tools, h.tool)
		}
	}
	return tools
}

// search gives the declarations of the best matches, and the names of the rest, in at most limit bytes.
func (c *catalog) search(query string, limit int) (string, error) {
	text, err := c.declare(query, limit-limit/8) // leaves room for names
	if len(text) > limit {
		note := fmt.Sprintf("…\n// This was cut from %d bytes; search for fewer functions, or %v.\n", len(text), advice.Raise(advice.Answer))
		text = strings.ToValidUTF8(text[:limit-len(note)], "") + note
	}
	return text, err
}

// declare keeps the declarations within limit bytes, unless the first alone has more.
func (c *catalog) declare(query string, limit int) (string, error) {
	if len(query) > maxQuery {
		return "", fmt.Errorf("the query is longer than %d bytes; give a few words", maxQuery)
	}
	found := c.match(query)
	if len(found) == 0 {
		return "// No function matches. Try other words, a namespace, or an empty query. Namespaces: " + c.summary() + ".\n", nil
	}
	n, text := 1, script.Declarations(found[:1])
	for ; n < min(len(found), maxDeclared); n++ {
		longer := script.Declarations(found[:n+1])
		if len(longer) > limit {
			break
		}
		text = longer
	}
	if rest := found[n:]; len(rest) > 0 {
		var names []string
		for _, tool := range rest[:min(len(rest), maxNamed)] {
			names = append(names, fullName(tool))
		}
		text += fmt.Sprintf("// %d more match; search by name for their declarations: %s\n", len(rest), strings.Join(names, ", "))
	}
	return text, nil
}

// summary names the namespaces, with the number of tools in each.
func (c *catalog) summary() string {
	var names []string
	counts := map[string]int{}
	for _, entry := range c.entries {
		counts[entry.Namespace]++
		if counts[entry.Namespace] == 1 {
			names = append(names, entry.Namespace)
		}
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
