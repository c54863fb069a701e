// Package wire holds the messages and signatures of the exec protocol, which `hutch agent` serves and
// package client speaks. docs/protocol.md specifies it.
package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// The limits of the protocol, in bytes.
const (
	MaxBody   = 16 << 20 // of a request
	MaxInline = 16 << 20 // of stdout and stderr together, in a Result
	MaxID     = 16 << 10
	MaxChunk  = 1 << 20 // of one read of output or of a file
)

// Request asks for a command to be run, once.
type Request struct {
	ExecID string `json:"execId"`
	// Command is an argv, or one element for sh -c.
	Command        []string          `json:"command"`
	Cwd            string            `json:"cwd,omitempty"`
	Env            map[string]string `json:"env,omitempty"`
	TimeoutSeconds float64           `json:"timeoutSeconds,omitempty"`

	// Stdin is the start of the command's input. Unless OpenStdin is set, it is all of it.
	Stdin     []byte `json:"stdinBase64,omitempty"`
	OpenStdin bool   `json:"openStdin,omitempty"`
	// OutputLimit lowers the agent's cap on stdout and stderr together, in bytes.
	OutputLimit int64 `json:"outputLimit,omitempty"`
	// Copied promises that the caller copies the output away and releases it. While the agent has no room
	// for output, the command then waits, and loses none. Its Result has no inline output.
	Copied bool `json:"copied,omitempty"`
}

// Validate says what is wrong with the request.
func (r Request) Validate() error {
	hasNUL := func(s string) bool { return strings.ContainsRune(s, 0) }
	notText := func(s string) bool { return !utf8.ValidString(s) }
	switch {
	case strings.TrimSpace(r.ExecID) == "":
		return errors.New("execId is required")
	case len(r.ExecID) > MaxID:
		return fmt.Errorf("execId is longer than %d bytes", MaxID)
	case len(r.Command) == 0 || strings.TrimSpace(r.Command[0]) == "":
		return errors.New("command is required: an argv, or one string for sh -c")
	case slices.ContainsFunc(r.Command, hasNUL) || hasNUL(r.Cwd):
		return errors.New("command or cwd holds a NUL byte")
	case slices.ContainsFunc(r.Command, notText) || notText(r.Cwd) || notText(r.ExecID):
		return errors.New("command, cwd or execId is not UTF-8, so JSON cannot carry it; use an escape of the shell's, or a file")
	case r.TimeoutSeconds < 0 || r.TimeoutSeconds > math.MaxInt32 || math.IsNaN(r.TimeoutSeconds):
		return fmt.Errorf("timeoutSeconds must be from 0, which is no limit, to %d", math.MaxInt32)
	case r.OutputLimit < 0:
		return errors.New("outputLimit must not be negative")
	}
	for name, value := range r.Env {
		if name == "" || strings.Contains(name, "=") || hasNUL(name+value) {
			return errors.New("env has a name that is empty or holds =, or holds a NUL byte")
		} else if notText(name + "=" + value) {
			return fmt.Errorf("env: %.100q is not UTF-8, so JSON cannot carry it", name)
		}
	}
	return nil
}

// The values of a status.
const (
	Running   = "running"
	Completed = "completed" // with exit code 0
	Failed    = "failed"
)

// Status answers a Request.
type Status struct {
	ExecID string `json:"execId"`
	Status string `json:"status"`
}

// Poll is the state of an exec. Only a Result means that it has finished.
type Poll struct {
	Status string  `json:"status"`
	Events []Event `json:"events"`
	// Cursor is the highest Seq so far.
	Cursor int64 `json:"cursor"`
	// Truncated says that the agent has shed some events.
	Truncated bool `json:"truncated,omitempty"`
	Sizes
	// Denials are those of the Result, so far. The list only grows.
	Denials []string `json:"denials,omitempty"`
	Result  *Result  `json:"result,omitempty"`
}

// Sizes count the bytes of output that were kept.
type Sizes struct {
	StdoutBytes int64 `json:"stdoutBytes,omitempty"`
	StderrBytes int64 `json:"stderrBytes,omitempty"`
}

// Stream is one of a command's outputs.
type Stream string

// The two streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Of gives the count for one stream.
func (s *Sizes) Of(stream Stream) *int64 {
	if stream == Stderr {
		return &s.StderrBytes
	}
	return &s.StdoutBytes
}

// Event is one thing that happened in an exec. Seq counts from 1.
type Event struct {
	Seq int64 `json:"seq"`
	// Payload is a [TreeEvent], or a kind that this release does not know.
	Payload json.RawMessage `json:"payload"`
}

// TreeEvent tells how the files beneath the command's directory have changed.
type TreeEvent struct {
	ExecID    string `json:"execId"`
	Kind      string `json:"kind"`      // "file-tree"
	Timestamp int64  `json:"timestamp"` // Unix seconds
	Tree      Tree   `json:"tree"`
	// Seq repeats the Event's, since a callback carries only the payload.
	Seq int64 `json:"seq"`
}

// Tree holds sorted paths, relative to the command's directory.
type Tree struct {
	Added    []string `json:"added,omitempty"`
	Modified []string `json:"modified,omitempty"`
	Removed  []string `json:"removed,omitempty"`
	// Incomplete says that there were too many files to compare, too many changes to list, or a name that is
	// not UTF-8, which is listed with U+FFFD.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Result is how an exec ended.
type Result struct {
	ExecID string `json:"execId"`
	// ExitCode is the command's, 128+N after signal N, 124 after a time-out, 137 after a cancel and 127 if
	// it could not be started. Like DurationMs, it is nil with a SyntheticFailure.
	ExitCode *int `json:"exitCode"`
	// Stdout and Stderr are the output as UTF-8. InlineTruncated says that they do not hold all of it.
	Stdout          string `json:"stdout"`
	Stderr          string `json:"stderr"`
	InlineTruncated bool   `json:"inlineTruncated,omitempty"`
	DurationMs      *int64 `json:"durationMs"`
	TimedOut        bool   `json:"timedOut"`
	Canceled        bool   `json:"canceled,omitempty"`
	OOMKilled       bool   `json:"oomKilled,omitempty"`

	Sizes
	// Dropped is set if the command printed more than could be kept.
	Dropped *Dropped `json:"dropped,omitempty"`
	// Error says why the sandbox refused or ended the command.
	Error *Problem `json:"error,omitempty"`
	// Denials tell, in words, what the sandbox refused to the command.
	Denials    []string    `json:"denials,omitempty"`
	Provenance *Provenance `json:"provenance,omitempty"`

	// SyntheticFailure is the client's verdict on a machine that has died. No agent sends one.
	SyntheticFailure *Failure `json:"syntheticFailure,omitempty"`
}

// Dropped tells of output that was not kept.
type Dropped struct {
	Bytes  int64  `json:"bytes"`
	Limit  int64  `json:"limit"`
	Reason string `json:"reason"`
}

// Problem has one of the codes of a hutch.Error.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Advice is set if Message ends in a cure that names a key of the policy.
	Advice *Advice `json:"advice,omitempty"`
}

// Advice is a message in parts, for a client whose users know a setting by another name than its key. The
// message is Matter, "; " and Cure.
type Advice struct {
	Matter string `json:"matter"`
	// Cure has {} in place of the setting and its value.
	Cure string `json:"cure"`
	// Setting is the key, as the message gives it, and Value what it should be set to, if that is known.
	Setting string `json:"setting"`
	Value   string `json:"value,omitempty"`
}

// Failure is why an exec has no result of its own.
type Failure struct {
	Reason string `json:"reason"`
	Detail string `json:"detail,omitempty"`
}

// The reasons of a [Failure].
const (
	SandboxDead      = "sandbox-dead"
	SandboxOOMKilled = "sandbox-oom-killed"
	SandboxEvicted   = "sandbox-evicted"
)

// Provenance lists the files that were touched while a command ran, each sorted by absolute path.
type Provenance struct {
	Disabled bool    `json:"disabled,omitempty"`
	Reads    []Touch `json:"reads,omitempty"`
	Writes   []Touch `json:"writes,omitempty"`
	Deletes  []Touch `json:"deletes,omitempty"`
	// Roots are the directories that were observed.
	Roots []string `json:"roots,omitempty"`
	// Incomplete gives each reason why the lists may be wrong for those directories.
	Incomplete []string `json:"incomplete,omitempty"`
}

// Touch is a file, and how it was seen: "inotify" or "scan".
type Touch struct {
	Path   string   `json:"path"`
	Layers []string `json:"layers"`
}

// File describes a file of the machine's.
type File struct {
	Name string `json:"name"`
	// ExactName is set for a name that is not UTF-8, in which JSON puts U+FFFD.
	ExactName []byte `json:"nameBase64,omitempty"`
	// Type is "file", "directory", "symlink" or "other".
	Type    string `json:"type"`
	Size    int64  `json:"size"`
	ModTime int64  `json:"modTimeMs"`
	// Executable says that the owner of a regular file may execute it.
	Executable bool `json:"executable,omitempty"`
	// Entries are one page of a directory's, by name. More says that others follow.
	Entries []File `json:"entries,omitempty"`
	More    bool   `json:"more,omitempty"`
}

// Offset answers a write to a command's input with how much has been taken in all.
type Offset struct {
	Offset int64 `json:"offset"`
}

// Appended answers a part of an append to a command's input.
type Appended struct {
	// At is the offset in the input at which the append began, and Taken how many of its bytes have been taken.
	At    int64 `json:"at"`
	Taken int64 `json:"taken"`
}

// Denials tell, in words, what the sandbox has refused to an exec or a machine so far.
type Denials struct {
	Denials []string `json:"denials,omitempty"`
}

// ErrorBody is the body of an answer that is not a success.
type ErrorBody struct {
	Error string `json:"error"`
}
