package template

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/jsonsize"
)

// elementCost is what visiting one element of a list or object counts for, beside its text.
const elementCost = 16

// plain returns v as nil, bool, string, json.Number, []any or map[string]any. The elements of the last
// two are converted when they are reached, so a large context costs only what a template reads of it.
func (r *renderer) plain(v any) (any, error) {
	switch v := v.(type) {
	case nil, bool, string, json.Number, []any, map[string]any:
		return v, nil
	case int:
		return number(v), nil
	}
	if room := maxWork - r.work; jsonsize.AtLeast(v, room) > room {
		r.work = maxWork + 1
		return nil, r.spend(0)
	}
	data, err := json.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("the value is not JSON: %w", err)
	}
	r.work += len(data) // a context may be larger than any one output
	if err := r.spend(0); err != nil {
		return nil, err
	}
	var out any
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	err = dec.Decode(&out)
	return out, err
}

func number(n int) json.Number { return json.Number(strconv.Itoa(n)) }

// text prints a plain value.
func (r *renderer) text(v any) (string, error) {
	switch v := v.(type) {
	case nil:
		return "", nil
	case string:
		return v, r.spend(len(v))
	case json.Number:
		return string(v), r.spend(len(v))
	}
	return r.encode(v)
}

func (r *renderer) encode(v any) (string, error) {
	if jsonsize.AtLeast(v, maxOutput) > maxOutput {
		return "", errTooLong()
	}
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return "", fmt.Errorf("the value is not JSON: %w", err)
	}
	s := strings.TrimSuffix(out.String(), "\n")
	return s, r.spend(len(s))
}

func truthy(v any) bool {
	switch v := v.(type) {
	case bool:
		return v
	case string:
		return v != ""
	case json.Number:
		return compareNumbers(v, "0") != 0
	case []any:
		return len(v) > 0
	case map[string]any:
		return len(v) > 0
	}
	return false
}

// kind names the type of a plain value as JSON Schema does.
func kind(v any) string {
	switch v.(type) {
	case bool:
		return "boolean"
	case string:
		return "string"
	case json.Number:
		return "number"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "null"
}

// compareNumbers is exact for 64-bit integers, such as ids, which floats would round together.
func compareNumbers(a, b json.Number) int {
	i, errA := a.Int64()
	j, errB := b.Int64()
	if errA == nil && errB == nil {
		return cmp.Compare(i, j)
	}
	x, _ := a.Float64() // out of range gives an infinity, which still orders
	y, _ := b.Float64()
	return cmp.Compare(x, y)
}

// order compares two numbers or two strings.
func (r *renderer) order(a, b any) (int, error) {
	switch a := a.(type) {
	case string:
		if b, ok := b.(string); ok {
			return strings.Compare(a, b), r.spend(min(len(a), len(b)))
		}
	case json.Number:
		if b, ok := b.(json.Number); ok {
			return compareNumbers(a, b), r.spend(len(a) + len(b))
		}
	}
	return 0, fmt.Errorf("cannot order %s and %s; compare two numbers or two strings", kind(a), kind(b))
}

// equal compares by content, and converts no types.
func (r *renderer) equal(a, b any, depth int) (bool, error) {
	if depth > maxDepth {
		return false, fmt.Errorf("the values are nested more than %d deep", maxDepth)
	}
	a, errA := r.plain(a)
	b, errB := r.plain(b)
	if err := cmp.Or(errA, errB, r.spend(elementCost)); err != nil || kind(a) != kind(b) {
		return false, err
	}
	switch a := a.(type) {
	case string, json.Number:
		order, err := r.order(a, b)
		return order == 0, err
	case []any:
		b := b.([]any)
		if len(a) != len(b) {
			return false, nil
		}
		for i := range a {
			if same, err := r.equal(a[i], b[i], depth+1); !same || err != nil {
				return false, err
			}
		}
		return true, nil
	case map[string]any:
		b := b.(map[string]any)
		if len(a) != len(b) {
			return false, nil
		}
		for key, x := range a {
			y, ok := b[key]
			if same, err := r.equal(x, y, depth+1); !ok || !same || err != nil {
				return false, err
			}
		}
		return true, nil
	}
	return a == b, nil
}
