package template

import (
	"strings"
	"unicode"
)

// mark says how the strings at and beneath a field are treated.
type mark uint8

const (
	unmarked    mark = 0
	templatable mark = 1
	secret      mark = 2
)

// check refuses both marks at once: a secret that passed through an expression could be copied,
// encoded or cut up beyond the reach of redaction.
func (m mark) check(path string) error {
	if m == templatable|secret {
		return fieldErrorf(path, "the field is marked both secret and templatable; keep one mark")
	}
	return nil
}

// cutSecretReference cuts "${{ secrets" from the start of s. Any other "${{" is a dollar sign before an
// expression.
func cutSecretReference(s string) (rest string, ok bool) {
	if s, ok = strings.CutPrefix(s, "${{"); !ok {
		return "", false
	}
	s = strings.TrimLeftFunc(s, unicode.IsSpace)
	rest = strings.TrimLeftFunc(s, inName)
	return rest, s[:len(s)-len(rest)] == "secrets"
}

// resolveSecrets never quotes text in a fault, since the field may hold a literal secret.
func (r *renderer) resolveSecrets(text string) (string, *fault) {
	var out strings.Builder
	for rest := text; ; {
		i := strings.Index(rest, "${{")
		if i < 0 {
			return out.String() + rest, nil
		}
		at := len(text) - len(rest) + i
		after, ok := cutSecretReference(rest[i:])
		if !ok {
			out.WriteString(rest[:i+1])
			rest = rest[i+1:]
			continue
		}
		out.WriteString(rest[:i])

		after, dotted := strings.CutPrefix(after, ".")
		rest = strings.TrimLeftFunc(after, inName)
		name := after[:len(after)-len(rest)]
		rest, ok = strings.CutPrefix(strings.TrimLeftFunc(rest, unicode.IsSpace), "}}")
		switch {
		case !dotted || name == "" || !ok:
			return "", faultf(at, "write a secret as ${{ secrets.NAME }}, with no filter or operator")
		case r.opts.Secret == nil:
			return "", faultf(at, "secret %.80s: no secrets are available", name)
		}
		value, err := r.opts.Secret(name)
		if err == nil {
			err = r.spend(len(value))
		}
		if err == nil && out.Len()+len(value)+len(rest) > maxOutput {
			err = errTooLong()
		}
		if err != nil {
			return "", faultf(at, "secret %.80s: %w", name, err)
		}
		out.WriteString(value)
	}
}
