package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

const pythonHead = `# %s
# ruff: noqa
# fmt: off
"""The sidecar's messages. What a client sends is a dict, with the keys of the wire. What it only receives is a class."""

from dataclasses import dataclass
from typing import Any, Literal, Mapping, Sequence, TypeAlias, TypedDict

VERSION = %d
MAX_MESSAGE = %d
MAX_DEPTH = %d

Json: TypeAlias = Any
"""Any value that JSON can carry."""
`

// pythonKeywords are those that could be a key.
var pythonKeywords = strings.Fields("and as async await break class continue def del for from global if import in is lambda not or pass raise return try while with yield")

func python(m *model) string {
	out := fmt.Sprintf(pythonHead, notice, protocol.Version, protocol.MaxMessage, protocol.MaxDepth)
	for _, d := range m.declarations {
		switch {
		case d.alias != nil:
			out += fmt.Sprintf("\n\n%s: TypeAlias = %s\n%s", d.name, pyType(*d.alias, d.travels), docstring("", d.doc))
		case d.travels == toClient:
			out += "\n\n" + dataclass(d)
		case d.travels != 0:
			out += "\n\n" + typedDict(d)
		}
	}
	return out
}

// typedDict needs two classes for keys that are required and keys that are not, since Python 3.10 lacks NotRequired.
func typedDict(d *declaration) string {
	fields := d.allFields()
	required := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.optional })
	optional := slices.DeleteFunc(fields, func(f field) bool { return !f.optional })
	class := func(name, bases, doc string, fields []field) string {
		out := fmt.Sprintf("class %s(%s):\n%s", name, bases, docstring("    ", doc))
		for _, f := range fields {
			out += fmt.Sprintf("    %s: %s\n%s", f.key, pyType(f.shape, d.travels), docstring("    ", f.doc))
		}
		return out
	}
	switch {
	case len(optional) == 0:
		return class(d.name, "TypedDict", d.doc, required)
	case len(required) > 0:
		return class("_"+d.name, "TypedDict", "", required) + "\n\n" + class(d.name, "_"+d.name+", total=False", d.doc, optional)
	case slices.ContainsFunc(optional, func(f field) bool { return slices.Contains(pythonKeywords, f.key) }):
		members := joined(optional, ", ", func(f field) string { return strconv.Quote(f.key) + ": " + pyType(f.shape, d.travels) })
		return fmt.Sprintf("%s = TypedDict(%[1]q, {%s}, total=False)\n%s", d.name, members, docstring("", d.doc))
	}
	return class(d.name, "TypedDict, total=False", d.doc, optional)
}

func dataclass(d *declaration) string {
	out := fmt.Sprintf("@dataclass(frozen=True, slots=True)\nclass %s:\n%s", d.name, docstring("    ", d.doc))
	var arguments string
	for _, f := range d.allFields() {
		spelt, value := pyAttribute(f)
		out += fmt.Sprintf("    %s: %s\n%s", snakeCase(f.key), spelt, docstring("    ", f.doc))
		arguments += fmt.Sprintf("            %s=%s,\n", snakeCase(f.key), value)
	}
	return out + fmt.Sprintf("\n    @classmethod\n    def from_json(cls, data: Mapping[str, Any]) -> %q:\n        return cls(\n%s        )\n", d.name, arguments)
}

// pyAttribute gives the type of a dataclass's attribute, and the expression that reads it from data.
func pyAttribute(f field) (spelt, value string) {
	spelt = pyType(f.shape, toClient)
	present, perhaps := fmt.Sprintf("data[%q]", f.key), fmt.Sprintf("data.get(%q)", f.key)
	zero := map[kind]string{kindText: `""`, kindInteger: "0", kindFloat: "0.0", kindBoolean: "False", kindList: "[]", kindMap: "{}"}[f.shape.kind]
	switch {
	case f.shape.kind == kindJSON:
		return spelt, perhaps
	case f.optional && f.zeroIfAbsent && zero != "", f.shape.kind == kindList, f.shape.kind == kindMap: // an empty one may be null
		return spelt, pyRead(f.shape, perhaps+" or "+zero)
	case !f.optional:
		return spelt, pyRead(f.shape, present)
	case pyRead(f.shape, perhaps) == perhaps:
		return strings.TrimSuffix(spelt, " | None") + " | None", perhaps
	}
	return spelt + " | None", fmt.Sprintf("None if %s is None else %s", perhaps, pyRead(f.shape, present))
}

// pyRead gives the expression that makes the classes in a decoded value.
func pyRead(s shape, value string) string {
	switch {
	case s.kind == kindNamed && s.declared.alias == nil && s.declared.travels == toClient:
		return s.declared.name + ".from_json(" + value + ")"
	case s.kind == kindList && pyRead(s.of[0], "item") != "item":
		return fmt.Sprintf("[%s for item in %s]", pyRead(s.of[0], "item"), value)
	case s.kind == kindMap && pyRead(s.of[0], "item") != "item":
		return fmt.Sprintf("{key: %s for key, item in (%s).items()}", pyRead(s.of[0], "item"), value)
	}
	return value
}

func pyType(s shape, travels direction) string {
	parts := joined(s.of, " | ", func(part shape) string { return pyType(part, travels) })
	switch {
	case s.kind == kindChoice:
		return "Literal[" + quoted(s.choices, ", ") + "]"
	case s.kind == kindList && travels == toClient:
		return "list[" + parts + "]"
	case s.kind == kindList:
		return "Sequence[" + parts + "]"
	case s.kind == kindMap && travels == toClient:
		return "dict[str, " + parts + "]"
	case s.kind == kindMap:
		return "Mapping[str, " + parts + "]"
	case s.kind == kindUnion:
		return parts
	case s.kind == kindNamed:
		return s.declared.name
	}
	return map[kind]string{
		kindText: "str", kindInteger: "int", kindFloat: "float", kindBoolean: "bool", kindNull: "None", kindJSON: "Json",
		kindFunc: "int", kindListener: "int",
	}[s.kind]
}

func snakeCase(key string) string {
	var out strings.Builder
	for _, c := range key {
		if unicode.IsUpper(c) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(c))
	}
	return out.String()
}

func docstring(indent, text string) string {
	if text == "" {
		return ""
	}
	text = strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text)
	return indent + `"""` + strings.Join(wrap(text, 108), "\n"+indent) + `"""` + "\n"
}
