package protocol

import (
	"github.com/hutch-sandbox/hutch/internal/result"
)

// RunScript runs a script in a sandbox of its own. A script that fails is a Result too.
const RunScript Method[ScriptParams, *result.Result] = "script"

// ScriptSource is a script's code.
type ScriptSource struct {
	// Source is the script's text, of at most 8 MiB.
	Source string `json:"source,omitempty"`
	// File is a file of the host's to read the text from, in place of source. It grants nothing.
	File string `json:"file,omitempty"`
	// Name is the script's file name in errors, and the place from which it imports its neighbours.
	Name string `json:"name,omitempty"`
	// Language, if absent, is told by the name's extension or a #! line, and is else JavaScript or TypeScript.
	Language string `json:"language,omitempty" enum:"javascript,typescript,python,shell"`
	// Runtime runs JavaScript and TypeScript. The default is embedded, which needs nothing installed.
	Runtime string `json:"runtime,omitempty" enum:"embedded,node,bun,deno"`
	// Modules holds the sources of helper modules, by the name that imports them.
	Modules map[string]string `json:"modules,omitempty"`
	// Globals names those of the modules whose exports the script has without importing them.
	Globals []string `json:"globals,omitempty"`
	// Packages is a directory whose node_modules the script may import from; for Python, that of the packages
	// themselves. It is readable whatever the policy grants, so it must never be the author's choice.
	Packages string `json:"packages,omitempty"`
}

// ScriptParams are a script and all that it is given.
type ScriptParams struct {
	ScriptSource
	// Compiled stands for all of the script's source.
	Compiled Handle `json:"compiled,omitempty"`
	// Context is the script's input.
	Context Value `json:"context,omitempty"`
	SandboxOptions
	ProcessOptions
	// CodeMode gives the script tools to call, and takes away all else.
	CodeMode *Toolbox `json:"codeMode,omitempty"`
	// Functions gives the script tools to call, and takes nothing away.
	Functions *Toolbox `json:"functions,omitempty"`
	// JournalFile records a run in code mode, so that it can wait for approval and outlive its process.
	JournalFile string `json:"journalFile,omitempty"`
	// Journal is like journalFile, in a store of the client's.
	Journal *HeldJournal `json:"journal,omitempty"`
	// Decisions answer the calls that an earlier Result had pending.
	Decisions []Decision `json:"decisions,omitempty"`
}

// HeldJournal is a journal that the client holds, against all others, until the run has been answered.
type HeldJournal struct {
	// Text is all that was ever appended.
	Text string `json:"text"`
	// Append adds whole lines, and must not answer before they would survive a crash.
	Append Func[Text, None] `json:"append"`
}

// Text is a text.
type Text struct {
	Text string `json:"text"`
}

// Decision answers one pending call. One that the journal already has changes nothing.
type Decision struct {
	Seq int `json:"seq"`
	// Action is approve or refuse. A call that is in doubt takes settle if it took effect, retry to run again, or refuse.
	Action string `json:"action" enum:"approve,refuse,settle,retry"`
	// Reason is the message of a refusal.
	Reason string `json:"reason,omitempty"`
	// Result is what a settled call gave.
	Result Value `json:"result,omitempty"`
}

// Compile checks a script in a sandbox without running any of it, and keeps it for many runs.
const Compile Method[CompileParams, CompileOutcome] = "script.compile"

// CompileParams are a script, and the sandbox in which its imports are read.
type CompileParams struct {
	ScriptSource
	// CodeMode says that it is to run in code mode, where it may import less. It runs only as it was compiled.
	CodeMode bool `json:"codeMode,omitempty"`
	SandboxOptions
	// Dir is the working directory, by its name inside the sandbox.
	Dir string `json:"dir,omitempty"`
}

// CompileOutcome has a handle unless its result has an error.
type CompileOutcome struct {
	Handle Handle         `json:"handle,omitempty"`
	Result *result.Result `json:"result"`
}

// Declare gives TypeScript that declares tools, for a model's prompt or an author's editor.
const Declare Method[DeclareParams, Text] = "script.declarations"

// DeclareParams say what to declare.
type DeclareParams struct {
	ToolList
	// Globals puts first the globals and the modules of the embedded runtime, as a script outside code mode has them.
	Globals bool `json:"globals,omitempty"`
}
