package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type filterFunc = func(r *renderer, in any, args []any) (any, error)

type filter struct {
	name        string
	usage       string
	least, most int // arguments
	apply       filterFunc
}

// filters holds only constants and named functions, so it costs nothing at start-up.
var filters = [...]filter{
	{"capitalize", "", 0, 0, capitalizeFilter},
	{"date", ` or date("YYYY-MM-DD HH:mm")`, 0, 1, dateFilter},
	{"default", `("value")`, 1, 1, nil}, // the evaluator's own, since it must see a missing path
	{"iso", "", 0, 0, isoFilter},
	{"join", ` or join("separator")`, 0, 1, joinFilter},
	{"json", "", 0, 0, jsonFilter},
	{"length", "", 0, 0, lengthFilter},
	{"lower", "", 0, 0, lowerFilter},
	{"not", "", 0, 0, notFilter},
	{"replace", `("old", "new")`, 2, 2, replaceFilter},
	{"trim", "", 0, 0, trimFilter},
	{"truncate", `(80) or truncate(80, "...")`, 1, 2, truncateFilter},
	{"upper", "", 0, 0, upperFilter},
	{"urlencode", "", 0, 0, urlencodeFilter},
}

func findFilter(name string) *filter {
	for i := range filters {
		if filters[i].name == name {
			return &filters[i]
		}
	}
	return nil
}

func filterNames() string {
	names := make([]string, len(filters))
	for i, f := range filters {
		names[i] = f.name
	}
	return strings.Join(names, ", ")
}

func (r *renderer) mapText(in any, change func(string) string) (any, error) {
	s, err := r.text(in)
	if err != nil {
		return nil, err
	}
	return change(s), nil
}

// argument returns the text of an optional argument.
func (r *renderer) argument(args []any, i int, otherwise string) (string, error) {
	if i >= len(args) {
		return otherwise, nil
	}
	return r.text(args[i])
}

func upperFilter(r *renderer, in any, _ []any) (any, error) { return r.mapText(in, strings.ToUpper) }
func lowerFilter(r *renderer, in any, _ []any) (any, error) { return r.mapText(in, strings.ToLower) }
func trimFilter(r *renderer, in any, _ []any) (any, error)  { return r.mapText(in, strings.TrimSpace) }
func jsonFilter(r *renderer, in any, _ []any) (any, error)  { return r.encode(in) }
func notFilter(_ *renderer, in any, _ []any) (any, error)   { return !truthy(in), nil }

func capitalizeFilter(r *renderer, in any, _ []any) (any, error) {
	return r.mapText(in, func(s string) string {
		first, n := utf8.DecodeRuneInString(s)
		if first == utf8.RuneError {
			return s
		}
		return string(unicode.ToTitle(first)) + s[n:]
	})
}

// urlencodeFilter writes a space as %20, which is right in a path as well as in a query.
func urlencodeFilter(r *renderer, in any, _ []any) (any, error) {
	return r.mapText(in, func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") })
}

func lengthFilter(r *renderer, in any, _ []any) (any, error) {
	switch in := in.(type) {
	case nil:
		return number(0), nil
	case string:
		return number(utf8.RuneCountInString(in)), r.spend(len(in))
	case []any:
		return number(len(in)), nil
	case map[string]any:
		return number(len(in)), nil
	}
	return nil, fmt.Errorf("a %s has no length", kind(in))
}

func truncateFilter(r *renderer, in any, args []any) (any, error) {
	given, _ := args[0].(json.Number)
	limit, err := strconv.Atoi(string(given))
	if err != nil || limit < 0 {
		return nil, errors.New("the length must be a whole number, 0 or more")
	}
	suffix, err := r.argument(args, 1, "…")
	if err != nil {
		return nil, err
	}
	return r.mapText(in, func(s string) string {
		if len(firstRunes(s, limit)) == len(s) {
			return s
		}
		suffix = firstRunes(suffix, limit)
		return firstRunes(s, limit-utf8.RuneCountInString(suffix)) + suffix
	})
}

func firstRunes(s string, n int) string {
	for i := range s {
		if n == 0 {
			return s[:i]
		}
		n--
	}
	return s
}

func joinFilter(r *renderer, in any, args []any) (any, error) {
	list, ok := in.([]any)
	if !ok {
		return r.text(in)
	}
	separator, err := r.argument(args, 0, ", ")
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	for i, item := range list {
		item, errItem := r.plain(item)
		s, errText := r.text(item)
		if err := cmp.Or(errItem, errText, r.spend(elementCost)); err != nil {
			return nil, err
		}
		if i > 0 {
			out.WriteString(separator)
		}
		out.WriteString(s)
		if out.Len() > maxOutput {
			return nil, errTooLong()
		}
	}
	return out.String(), nil
}

func replaceFilter(r *renderer, in any, args []any) (any, error) {
	s, errIn := r.text(in)
	from, errFrom := r.text(args[0])
	to, errTo := r.text(args[1])
	if err := cmp.Or(errIn, errFrom, errTo); err != nil || from == "" {
		return s, err
	}
	// The size is known beforehand, so an oversized result is never allocated.
	if int64(len(s))+int64(strings.Count(s, from))*int64(len(to)-len(from)) > maxOutput {
		return nil, errTooLong()
	}
	return strings.ReplaceAll(s, from, to), nil
}
