// Package sdk compares the SDKs with what a program in their language would do without them. Each language has a
// driver, which takes both sides' turns and times them itself. Its argument is the options of open, in JSON. It
// reads a line with a JSON array, the name of a turn and its arguments, and answers with a line that has the nanoseconds:
//
//	["open"]                   open another handle; closing it is not timed
//	["run"]                    run /bin/true
//	["script"]                 run the script "return 1"
//	["calls", SOURCE, CALLS]   run a script that calls bench.echo, and that gives its own time
//	["stream", BYTES, ARGV]    run a command, and count its output
//	["spawn", ARGV]            start a process as the language does, and collect its output
//	["pipe", BYTES, ARGV]      the same, but count its output
//
// bench/run builds the TypeScript SDK, and then runs these.
package sdk
