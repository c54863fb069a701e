// Package conformance holds the Go library and both SDKs to one table of cases, and runs the SDKs' own tests.
//
//	go test ./sdk/conformance -run 'Cases/python/plugins'
//
// # The table
//
// Each file of cases/ maps names to lists of steps. A step asks for one thing, and says what must come of it:
//
//	another status is no error:
//	  - run: {args: [sh, -c, exit 3]}
//	    gives: {ok: false, exitCode: 3, error: null}
//
// A runner makes that call through its language's public API, and reports. It never sees what is expected. There are six:
// go; node, bun and deno, from testdata/runner/runner.ts; and python and asyncio, from runner.py there.
//
// A case that does not open first has "open: {}", which it may share with others. A step such as "session.run" goes to the latest of
// that kind. Four steps are the test's own. "only" comes first, and names the runners that the case is for; "needs" names
// what the host must have; "files" writes into <dir>; and "restartHutchd" kills that server, and does not wait for the next.
// The type stage lists the words, such as <dir>, that are replaced.
//
//	gives      the call's result
//	throws     its error: class, code, message and the like
//	heard      what functions were given since they were last checked, by their names
//	hearsSoon  the same, for what may come after the result
//
// An expected object may leave members out, except in a "value" and in "arguments". A null matches what is absent.
// {$hex: 00ff} is the language's own type of bytes. The tags are !like and !unlike REGEXP, !includes [items],
// !repeat [text, count] and !int.
//
// Where a call takes a function, the table describes one; the type canned says how.
package conformance
