package guesttest

import (
	"strings"

	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

var shell = []Case{
	{Name: "streams and status", Source: "echo out; echo err >&2; exit 3", Stdout: "out\n", Stderr: "err\n", ExitCode: 3},
	{Name: "empty script"},
	{Name: "signal", Source: "kill -9 $$", ExitCode: 137},
	{Name: "context on stdin", Source: "cat", Context: `{"a": 1}`, Stdout: `{"a":1}` + "\n"},
	{Name: "context left unread", Source: "true", Context: long},
	{Name: "stdin is not the script", Source: "cat\necho after", Stdout: "after\n"},
	{Name: "no descriptor 3", Source: "{ true >&3; } 2>/dev/null || echo closed", Stdout: "closed\n"},
	{
		Name: "environment", File: "a.sh", Env: map[string]string{"TOKEN": "a b"}, Stdout: "a b|a.sh|0||$DIR\n",
		Source: `echo "$TOKEN|$0|$#|$HUTCH_STAGE$HUTCH_LAUNCH_VARS$hutch_source|$(pwd -P)"`,
	},
	{
		Name: "awkward variables", Env: map[string]string{"A": "'$(echo no)\\\n\"", "UID": "7", "b.c": "d"}, Stdout: "'$(echo no)\\\n\"\nd\n3\n",
		Source: "#!/bin/bash -e\nprintenv A b.c\necho $LINENO",
	},
	{Name: "longer than an argument", Source: strings.Repeat("# padding\n", 30_000) + "echo end", Stdout: "end\n"},
	{Name: "bash, with true line numbers", Source: "#!/usr/bin/env bash\na=(x y)\necho ${a[1]} $LINENO", Stdout: "y 3\n"},
	{Name: "a shell that is elsewhere", Source: "#!/no/such/bin/bash\na=(x y)\necho ${a[1]}", Stdout: "y\n"},
	{Name: "options", Source: "#!/bin/sh -e\nfalse\necho unreached", ExitCode: 1},
	{Name: "not a shell", Source: "#!/usr/bin/perl", Kind: wire.KindException, Message: "hutch run"},
	{Name: "NUL", Source: "echo \x00", Kind: wire.KindException, Message: "NUL"},
}
