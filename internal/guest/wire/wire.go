// Package wire holds the messages that a host and its guests exchange over the
// bridge. docs/bridge.md specifies them.
package wire

import "encoding/json"

// Protocol is the version that a guest states when it is ready.
const Protocol = 1

// Descriptor is where a guest finds the bridge.
const Descriptor = 3

// The methods.
const (
	MethodReady   = "ready"   // a guest has booted
	MethodRun     = "run"     // the host gives a guest its script
	MethodCompile = "compile" // a JavaScript guest needs the compiler
	MethodTurn    = "turn"    // the console changes streams; its parameter is the lines that the last one had
)

// LaunchVars names a variable that lists, with commas, the variables that only
// serve to start a guest. The guest hides them from its script.
const LaunchVars = "HUTCH_LAUNCH_VARS"

// RehearseVar, if set, has the embedded guest start its compiler as it boots.
const RehearseVar = "HUTCH_STAGE_REHEARSE"

// Ready is the parameter of MethodReady.
type Ready struct {
	Protocol int `json:"protocol"`
}

// A Request is the parameter of MethodRun.
type Request struct {
	// Source is the script.
	Source string `json:"source"`
	// File names the script in errors, and need not exist. Its neighbours are
	// looked for in its directory, relative to Dir. A JavaScript guest goes by
	// its extension; with none, the source is TypeScript unless it parses as
	// JavaScript. The default is "script".
	File string `json:"file"`
	// Context is the script's input. The default is null.
	Context json.RawMessage `json:"context"`
	// Env is added to the environment that the guest started with.
	Env map[string]string `json:"env,omitempty"`
	// Dir is the absolute working directory. The default is the guest's own.
	Dir string `json:"dir,omitempty"`
	// Modules holds the sources of helper modules by the name that imports
	// them: JavaScript or TypeScript, or Python for a Python guest.
	Modules map[string]string `json:"modules,omitempty"`
	// GlobalModules names those of Modules whose exports are also globals.
	GlobalModules []string `json:"globalModules,omitempty"`
	// Packages is the absolute path of a directory that holds node_modules. A
	// Python guest adds it to sys.path.
	Packages string `json:"packages,omitempty"`
	// CodeMode, if set, gives the script tools in place of the runtime's own means.
	CodeMode *CodeMode `json:"codeMode,omitempty"`
	// Tools, if set, gives the script tools beside the runtime's own means.
	Tools *Tools `json:"tools,omitempty"`
	// Compiled, if set, has the script checked, or compiled only once.
	Compiled *Compiled `json:"compiled,omitempty"`
	// Turns is how many times the guest may send MethodTurn.
	Turns int `json:"turns,omitempty"`
	// AtHome says that Dir is the guest's home, because the caller's directory is
	// not granted. A neighbour that is missing there is really missing from ".".
	AtHome bool `json:"atHome,omitempty"`
	// Terms is filled in by the host as it sends the request.
	Terms Terms `json:"terms"`
}

// Terms are the words in which a guest names a cure. They depend on who will
// read its errors: a Go caller, a user of the CLI, or the author of a plugin.
type Terms struct {
	UseNode  string `json:"useNode"`            // the advice to run on Node
	Memory   string `json:"memory"`             // the limit on memory
	Read     string `json:"read,omitempty"`     // the setting that grants reading
	ReadDir  string `json:"readDir,omitempty"`  // that setting, with {} for a directory
	Packages string `json:"packages,omitempty"` // the setting for packages, with DIR as its value
}

// A Result is the result of MethodRun.
type Result struct {
	// Value is the script's value, and null for a shell script.
	Value json.RawMessage `json:"value"`
	// ExitCode is a shell script's exit status, or 128+N for signal N.
	ExitCode int `json:"exitCode,omitempty"`
	// Dropped names the work that was pending when the script gave its value, such as "2 timers".
	Dropped string `json:"dropped,omitempty"`
}

// DroppedNote starts the note that tells of [Result.Dropped].
const DroppedNote = "the script gave its value with work still pending, which was dropped: "

// A Kind says why a script gave no value.
type Kind string

// The kinds of failure. The last two are found by the host, never told by a guest.
const (
	KindException Kind = "exception"           // the script threw
	KindSyntax    Kind = "syntax"              // the script, or something it imports, doesn't parse
	KindImport    Kind = "import"              // something it imports can't be had
	KindRejection Kind = "unhandled_rejection" // a promise or a task failed, and nothing awaited it
	KindRecursion Kind = "recursion"           // the call stack overflowed
	KindNotJSON   Kind = "not_json"            // the value has no JSON form
	KindUnsettled Kind = "unsettled"           // the script waits for what can't happen
	KindExit      Kind = "exit"                // the script or its runtime ended first
	KindMemory    Kind = "memory"              // the heap is exhausted
	KindTooLarge  Kind = "too_large"           // the value is larger than a message may be
	KindProtocol  Kind = "protocol"            // the guest wrote nonsense on the bridge
)

// A Failure is the data of the error that answers MethodRun.
type Failure struct {
	Kind Kind `json:"kind"`
	// Name is the class of what was thrown, such as TypeError, if it has one.
	Name string `json:"name,omitempty"`
	// Code and Status are the properties of those names that what was thrown has, such as ENOENT and 404.
	Code   string `json:"code,omitempty"`
	Status int    `json:"status,omitempty"`
	// Stack is a trace for people, in the manner of the script's language.
	Stack string `json:"stack,omitempty"`
	// File, Line and Column are the innermost place in the user's own code, if
	// it is known. Both numbers start at 1.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}
