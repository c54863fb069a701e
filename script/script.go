// Package script runs a user's JavaScript, TypeScript, Python or shell script in a sandbox, and gives back
// its value or an error that its author can act on.
//
//	n, _, err := script.Eval[int](ctx, runner, script.Script{Source: "return context * 2", Context: 21})
//
// Each run has a sandbox and a runtime of its own, under the Runner's policy. With [hutch.WithPool], both
// are started ahead. JavaScript and TypeScript need nothing installed: their default runtime is this
// program's own binary, which is executed again inside the sandbox and taken over by a package
// initialiser before main. docs/scripts.md says what a script can use.
//
// Everything here is safe for concurrent use.
package script

import (
	"io"
	"path/filepath"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/textfile"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/language"
)

// Script is a script and all that it is given. Running it does not change it.
type Script struct {
	// Source is the script's text, of at most 8 MiB.
	Source string

	// Name is the script's file name in errors, and the place from which it imports its neighbours, if
	// the policy grants their folder. The host never opens it; see [Load]. The default is "script".
	Name string

	// Language, if empty, is told by Name's extension or else by a #! line. If neither says, the source
	// may be JavaScript or TypeScript.
	Language Language

	// Runtime runs JavaScript and TypeScript; the default is [Embedded]. For other languages it must be empty.
	Runtime Runtime

	// Context is the script's input. It is encoded as by json.Marshal.
	Context any

	// Env holds NAME=VALUE entries that are laid over the policy's environment, as in [hutch.Cmd]. They
	// reach only this run, and travel with the source rather than through execve.
	Env []string

	// SecretEnv is like Env, and its values are masked in the console and in errors, as in [hutch.Cmd]. The script's
	// value is not masked. CodeMode passes neither kind of variable, and still masks these.
	SecretEnv []string

	// Dir is the working directory, as in [hutch.Cmd].
	Dir string

	// Modules holds the sources of helper modules, by the name that imports them: JavaScript or
	// TypeScript, or Python for a Python script.
	Modules map[string]string

	// Globals names those of Modules whose exports the script has without importing them.
	Globals []string

	// Packages is a directory whose node_modules the script may import from. For Python it is the
	// directory of the packages themselves. It is readable whatever the policy grants, so it must be the
	// host's choice and never the author's.
	Packages string

	// Compiled, if not nil, is the script to run; see [Compile]. It stands for Source, Name, Language, Runtime,
	// Modules, Globals and Packages, which must then be empty.
	Compiled *Compiled

	// Stdout and Stderr get the script's console as it is written. What has no writer is kept in the Result.
	Stdout, Stderr io.Writer

	// CodeMode, if not nil, gives the script tools to call, and takes away all else.
	CodeMode *CodeMode

	// Functions, if not nil, gives the script tools to call, and takes nothing away.
	Functions *Functions

	// Journal, if not nil, records a run in code mode, so that it can wait for approval and outlive its process. Running
	// the same Script with it again resumes the run, or gives the value of one that has finished. Each run needs its own.
	Journal Journal

	// Decisions answer calls that an earlier Result had in Pending. If one is invalid or the program diverges, none is recorded.
	Decisions []Decision

	// SessionOptions apply to the run's sandbox. With an Image, every runtime but the embedded one is the image's.
	hutch.SessionOptions
}

// Language is what a script is written in.
type Language string

// The languages.
const (
	JavaScript Language = language.JavaScript
	TypeScript Language = language.TypeScript
	Python     Language = language.Python // run by python3, from PATH
	Shell      Language = language.Shell  // run by /bin/sh, or the shell that a #! line names
)

// Runtime is what runs JavaScript and TypeScript.
type Runtime string

// The runtimes. All but the first are looked up on PATH.
const (
	Embedded Runtime = "embedded"
	Node     Runtime = "node"
	Bun      Runtime = "bun"
	Deno     Runtime = "deno"
)

// Load reads a script's Source from a file in UTF-8 or UTF-16, with any line endings, and sets its Name
// to the file's absolute path. It grants nothing.
func Load(path string) (Script, error) {
	source, err := textfile.Read(path, guest.MaxSource)
	if err != nil {
		return Script{}, err
	}
	name, err := filepath.Abs(path)
	if err != nil {
		return Script{}, err
	}
	// A sandbox shows a granted folder by its real name, whichever name it was granted by.
	if dir, err := filepath.EvalSymlinks(filepath.Dir(name)); err == nil {
		name = filepath.Join(dir, filepath.Base(name))
	}
	return Script{Source: string(source), Name: name}, nil
}

// Bytes is binary data in a context or a value. JavaScript sees it as a Uint8Array and Python as bytes.
// Its JSON form is {"$bytes": "<base64>"}.
type Bytes []byte

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) { return bridge.Bytes(b).MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bytes) UnmarshalJSON(data []byte) error { return (*bridge.Bytes)(b).UnmarshalJSON(data) }
