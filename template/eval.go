package template

import (
	"encoding/json"
	"strconv"
	"strings"
)

// absent is the value of a path that leads nowhere. It names the first step that failed.
type absent struct{ path *node }

// value evaluates n where a missing path is null, or in strict mode a fault.
func (r *renderer) value(n *node) (any, *fault) {
	v, f := r.eval(n)
	if a, ok := v.(absent); ok {
		if r.opts.Strict {
			return nil, faultf(a.path.at, "%.80s is missing from the context; supply it, or add | default(...)", a.path.text)
		}
		return nil, nil
	}
	return v, f
}

func (r *renderer) values(nodes []*node) ([]any, *fault) {
	values := make([]any, len(nodes))
	for i, n := range nodes {
		var f *fault
		if values[i], f = r.value(n); f != nil {
			return nil, f
		}
	}
	return values, nil
}

// eval returns absent, or a value as plain gives it.
func (r *renderer) eval(n *node) (any, *fault) {
	switch n.kind {
	case literalNode:
		return n.value, nil
	case contextNode:
		v, err := r.plain(r.context)
		if err == nil {
			r.context = v // a struct is encoded once
		}
		return n.result(v, err)
	case memberNode:
		return r.member(n)
	case filterNode:
		return r.filter(n)
	case compareNode:
		v, f := r.values(n.args)
		if f != nil {
			return nil, f
		}
		return n.result(r.compare(n.text, v[0], v[1]))
	}
	first, f := r.value(n.args[0])
	switch yes := truthy(first); {
	case f != nil:
		return nil, f
	case n.kind == notNode:
		return !yes, nil
	case n.kind == choiceNode && !yes:
		return r.eval(n.args[2])
	case n.kind == logicNode && yes == (n.text == "||"):
		return first, nil
	}
	return r.eval(n.args[1])
}

// result places an error at n.
func (n *node) result(v any, err error) (any, *fault) {
	if err != nil {
		return nil, &fault{n.at, err}
	}
	return v, nil
}

func (r *renderer) member(n *node) (any, *fault) {
	parent, f := r.eval(n.args[0])
	if _, missing := parent.(absent); missing || f != nil {
		return parent, f
	}
	key, f := r.value(n.args[1])
	if f != nil {
		return nil, f
	}
	var name string
	switch key := key.(type) {
	case string:
		name = key
	case json.Number:
		name = string(key)
	default:
		return absent{n}, nil
	}
	if err := r.spend(len(name)); err != nil {
		return n.result(nil, err)
	}
	switch parent := parent.(type) {
	case map[string]any:
		if v, ok := parent[name]; ok {
			return n.result(r.plain(v))
		}
	case []any:
		if name == "length" {
			return number(len(parent)), nil
		}
		i, err := strconv.Atoi(name)
		if i < 0 {
			i += len(parent)
		}
		if err == nil && 0 <= i && i < len(parent) {
			return n.result(r.plain(parent[i]))
		}
	case string:
		if name == "length" {
			return n.result(lengthFilter(r, parent, nil))
		}
	}
	return absent{n}, nil
}

func (r *renderer) filter(n *node) (any, *fault) {
	if n.text == "default" {
		v, f := r.eval(n.args[0])
		if _, missing := v.(absent); f == nil && (missing || v == nil || v == "") {
			return r.eval(n.args[1])
		}
		return v, f
	}
	v, f := r.values(n.args)
	if f != nil {
		return nil, f
	}
	out, err := findFilter(n.text).apply(r, v[0], v[1:])
	if s, ok := out.(string); ok && err == nil {
		err = r.spend(len(s))
	}
	if err != nil {
		return nil, faultf(n.at, "%s: %w", n.text, err)
	}
	return out, nil
}

func (r *renderer) compare(sign string, a, b any) (bool, error) {
	if sign == "==" || sign == "!=" {
		same, err := r.equal(a, b, 0)
		return same == (sign == "=="), err
	}
	if a == nil || b == nil {
		return false, nil
	}
	order, err := r.order(a, b)
	if order == 0 {
		return strings.HasSuffix(sign, "="), err
	}
	return order < 0 == (sign[0] == '<'), err
}
