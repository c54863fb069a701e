package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

const typeScriptHead = `// %s
/* eslint-disable */

export const VERSION = %d;
export const MAX_MESSAGE = %d;
export const MAX_DEPTH = %d;

/** Any value that JSON can carry. */
export type Json = unknown;

/** The number of a function of the client's. */
export type Func<Argument, Result> = number & { readonly signature?: (argument: Argument) => Result };

/** The number of a function of the client's that gives no answer. */
export type Listener<Event> = number & { readonly listens?: (event: Event) => void };
`

func typeScript(m *model) string {
	out := fmt.Sprintf(typeScriptHead, notice, protocol.Version, protocol.MaxMessage, protocol.MaxDepth)
	for _, d := range m.declarations {
		out += "\n" + jsDoc("", d.doc) + tsDeclaration(d)
	}
	out += "\n/** The requests that a client may send. */\nexport interface Methods {\n"
	for _, method := range m.methods {
		out += jsDoc("  ", method.doc) + fmt.Sprintf("  %s: { params: %s; result: %s };\n",
			strconv.Quote(method.name), tsType(method.params, toSidecar), tsType(method.result, toClient))
	}
	return out + "}\n"
}

func tsDeclaration(d *declaration) string {
	if d.alias != nil {
		return fmt.Sprintf("export type %s = %s;\n", d.name, tsType(*d.alias, d.travels))
	}
	out := "export interface " + d.name
	if len(d.extends) > 0 {
		out += " extends " + joined(d.extends, ", ", func(base *declaration) string { return base.name })
	}
	out += " {\n"
	for _, f := range d.fields {
		spelt := tsType(f.shape, d.travels)
		if f.optional {
			out += jsDoc("  ", f.doc) + fmt.Sprintf("  %s?: %s | undefined;\n", f.key, spelt)
		} else {
			out += jsDoc("  ", f.doc) + fmt.Sprintf("  %s: %s;\n", f.key, spelt)
		}
	}
	return out + "}\n"
}

func tsType(s shape, travels direction) string {
	parts := func(separator string) string {
		return joined(s.of, separator, func(part shape) string { return tsType(part, travels) })
	}
	switch s.kind {
	case kindChoice:
		return quoted(s.choices, " | ")
	case kindList:
		if travels == toClient {
			return "Array<" + parts("") + ">"
		}
		return "ReadonlyArray<" + parts("") + ">"
	case kindMap:
		return "Record<string, " + parts("") + ">"
	case kindUnion:
		return parts(" | ")
	case kindNamed:
		return s.declared.name
	case kindFunc:
		return "Func<" + parts(", ") + ">"
	case kindListener:
		return "Listener<" + parts("") + ">"
	}
	return map[kind]string{kindText: "string", kindInteger: "number", kindFloat: "number", kindBoolean: "boolean", kindNull: "null", kindJSON: "Json"}[s.kind]
}

func jsDoc(indent, text string) string {
	lines := wrap(strings.ReplaceAll(text, "*/", `*\/`), 110)
	switch len(lines) {
	case 0:
		return ""
	case 1:
		return indent + "/** " + lines[0] + " */\n"
	}
	return indent + "/**\n" + joined(lines, "", func(line string) string { return indent + " * " + line + "\n" }) + indent + " */\n"
}
