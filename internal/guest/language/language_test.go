package language

import "testing"

func TestDetect(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"a.mjs", "", JavaScript},
		{"a.py/b.ts", "", TypeScript},
		{"A.PY", "", Python},
		{"a.js", "#!/bin/sh", JavaScript},
		{"check", "#!/usr/bin/env python3.12\n", Python},
		{"", "#! /usr/bin/env -S bash -e", Shell},
		{"", "#!/usr/bin/env node sh", ""},
		{"", "#!\nsh", ""},
		{"a.txt", "sh", ""},
	} {
		if got := Detect(c.name, c.source); got != c.want {
			t.Errorf("Detect(%q, %q) = %q, want %q", c.name, c.source, got, c.want)
		}
	}
}
