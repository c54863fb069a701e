// Package programs holds the table of stock programs: each does a real task outside a sandbox and under
// `hutch run --write .`, and must print the same. It has only tests.
//
// A row is a txtar file in testdata. Its files are the project, except for two: "setup", a shell script that
// runs there first, and "want", which is what the task prints on stdout and stderr together. The text at the top
// has comments and these keys:
//
//	program  what the row is about. Like each of needs, it is a name on PATH, or a path.
//	from     debian, npm, conda-forge, or host for what CI's machine must already have
//	kind     language, package-manager, tool, database, browser, media or agent
//	needs    more that the host must have
//	path     directories at the start of the caller's PATH
//	env      variables of the caller. These and path may have $HOME.
//	run      a command of the task, as typed in a shell. Inside, `hutch run --write . --` comes before it.
//	then     a command of the task that always runs outside, to show what the one before it did
//	makes    files that are removed before each run, and must have the same bytes after each
//	ignore   a regular expression for output that varies, such as a duration
//	hint     a flag, such as --read. The task must fail inside with a hint that names it, and work with that hint.
//	without-namespaces
//	         what differs in the Landlock tier: "works" with no hint, another hint's flag, or "fails: " and words of its hint
//	traits   any of these words:
//
//	stateful      the task leaves something that its next run uses, so it is also run inside first, except with -short
//	noisy         stderr is not compared
//	dials-out     the program looks for its maker's servers, so outside it runs in a network without an uplink
//	outside-home  the project is beside the home, and not in it
//
// The task runs outside, inside and outside again, in one directory. $N is the number of the run, also in "want".
// Every other row runs inside with --draft, and the draft is applied after each command; `-args -drafted all` does so for all.
// $TOOLS is where .ci/install puts programs, and $SHARED is testdata/shared, for use by "setup".
package programs
