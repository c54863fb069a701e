// Package template fills values such as "{{ environment.baseUrl }}/healthz" from a context, so that
// one configuration serves many environments.
//
// [Render] renders one text. [Apply] renders the fields of a struct that are tagged as templatable,
// and [Schema.Apply] the fields of untyped configuration that a JSON Schema marks so. Both resolve
// "${{ secrets.NAME }}" in fields that are marked secret, and nowhere else.
//
// An expression has paths (a.b[0]["c d"]), literals, comparisons, &&, ||, !, ?: and the filters
// default, upper, lower, capitalize, trim, truncate, length, json, join, replace, iso, date, not and
// urlencode. It has no loops and calls no functions of the host, and its size, nesting and output are
// capped, so it may come from a user. Rendering is one pass: a value is never read as a template.
//
// A context is any value that encoding/json can encode, and is seen as that JSON. Nothing is changed
// by rendering, and everything here is safe for concurrent use.
package template

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	maxSource = 1 << 20  // bytes of one template
	maxTokens = 1024     // of one expression
	maxDepth  = 64       // of an expression, a schema or a configuration
	maxOutput = 4 << 20  // bytes of one rendered value, and of each step towards it
	maxWork   = 64 << 20 // bytes handled in one call
)

// Options adjust rendering. The zero value renders a missing path as empty, and knows no secrets.
type Options struct {
	// Strict makes a missing path an error, unless it goes straight into the default filter.
	Strict bool
	// Secret gives the value of "${{ secrets.NAME }}". An error from it fails the call, strict or not.
	// [Render] never calls it.
	Secret func(name string) (string, error)
}

// Error is a fault in a template, or in the marks on a field.
type Error struct {
	Field  string // as in "headers[0].value"; empty for [Render]
	Line   int    // within the template, from 1; 0 when the fault is not in its text
	Column int    // in characters, from 1
	Err    error
}

func (e *Error) Error() string {
	var where string
	if e.Field != "" {
		where = e.Field + ": "
	}
	if e.Line > 0 {
		where += fmt.Sprintf("line %d, column %d: ", e.Line, e.Column)
	}
	return where + e.Err.Error()
}

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// Render replaces each {{ expression }} in text by its value. Lists and objects render as JSON, and
// null as nothing. A reference to a secret is left as it is. An error is an [*Error].
func Render(text string, context any, opts Options) (string, error) {
	r := renderer{opts: opts, context: context}
	return r.field("", text, templatable)
}

// renderer is the state of one exported call.
type renderer struct {
	opts    Options
	context any
	work    int
}

// fault is an error at a byte offset of the template.
type fault struct {
	at  int
	err error
}

func faultf(at int, format string, args ...any) *fault {
	return &fault{at, fmt.Errorf(format, args...)}
}

// field returns what the text of a field with mark m becomes.
func (r *renderer) field(path, text string, m mark) (string, error) {
	if m == unmarked || !strings.Contains(text, "{{") {
		return text, nil
	}
	if len(text) > maxSource {
		return "", fieldErrorf(path, "the template is longer than %dMiB", maxSource>>20)
	}
	expand := r.render
	if m == secret {
		expand = r.resolveSecrets
	}
	out, f := expand(text)
	if f != nil {
		before := text[:f.at]
		return "", &Error{
			Field:  path,
			Line:   1 + strings.Count(before, "\n"),
			Column: 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
			Err:    f.err,
		}
	}
	return out, nil
}

func fieldErrorf(path, format string, args ...any) error {
	return &Error{Field: path, Err: fmt.Errorf(format, args...)}
}

func (r *renderer) render(text string) (string, *fault) {
	parts, f := parse(text)
	if f != nil {
		return "", f
	}
	var out strings.Builder
	for _, p := range parts {
		s := p.text
		if p.expr != nil {
			v, f := r.value(p.expr)
			if f != nil {
				return "", f
			}
			var err error
			if s, err = r.text(v); err != nil {
				return "", &fault{p.at, err}
			}
		}
		if out.Len()+len(s) > maxOutput {
			return "", &fault{p.at, errTooLong()}
		}
		out.WriteString(s)
	}
	return out.String(), nil
}

func errTooLong() error { return fmt.Errorf("the result is longer than %dMiB", maxOutput>>20) }

// spend counts n bytes as handled. It bounds the time and memory of a whole call, which the cap on
// each value does not.
func (r *renderer) spend(n int) error {
	if n > maxOutput {
		return errTooLong()
	}
	r.work += n
	if r.work > maxWork {
		return fmt.Errorf("rendering handles more than %dMiB in all", maxWork>>20)
	}
	return nil
}
