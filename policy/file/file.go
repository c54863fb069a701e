// Package file reads policies from YAML and JSON files, and writes them as YAML.
//
// Reading is strict, because a misspelt key must not leave a sandbox more open than its author thinks.
// An unknown or repeated key, a value of the wrong type and a path that does not exist are all errors.
//
// A policy file can grant any path and host, so load only files that you trust as much as your flags.
package file

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/hutch-sandbox/hutch/internal/config/textfile"
	"github.com/hutch-sandbox/hutch/policy"
)

const (
	maxFile     = 1 << 20 // bytes
	maxDepth    = 32
	maxExpanded = 8 << 20 // bytes of keys and values, with aliases and templates expanded
)

// Error is a fault in a policy file.
type Error struct {
	File string
	Line int // from 1; 0 when no one line is at fault
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Err.Error()
	}
	return e.File + ":" + strconv.Itoa(e.Line) + ": " + e.Err.Error()
}

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// Load reads the policy file at path and lays it over base, which is not changed: a key that the file
// has replaces base's value, whole lists included, and the other keys keep theirs.
//
// The file's paths come back absolute, as do the patterns that start at a directory.
// "~" is the caller's home, and a relative path starts at the file's
// directory, or at the working directory if path is a pipe. Templates in paths, network rules and
// env.set values are rendered strictly from vars. The result has passed [policy.Policy.Validate].
func Load(path string, base policy.Policy, vars map[string]any) (policy.Policy, error) {
	text, err := textfile.Read(path, maxFile)
	if errors.As(err, new(*textfile.Error)) {
		return policy.Policy{}, locate(path, err)
	} else if err != nil {
		return policy.Policy{}, err
	}
	return parse(text, path, textfile.Dir(path), base, vars)
}

// Parse is [Load] for a file that is already in memory. name is the path that it would have: it appears
// in errors, and its directory is where relative paths start. An error is an [*Error].
func Parse(data []byte, name string, base policy.Policy, vars map[string]any) (policy.Policy, error) {
	if len(data) > maxFile {
		return policy.Policy{}, locate(name, errTooLarge())
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return policy.Policy{}, locate(name, err)
	}
	dir, _ := filepath.Split(name)
	return parse(text, name, dir, base, vars)
}

func errTooLarge() error { return fmt.Errorf("the file is larger than %s", policy.Size(maxFile)) }

func parse(text []byte, name, dir string, base policy.Policy, vars map[string]any) (policy.Policy, error) {
	root, err := parseTree(text, filepath.Ext(name))
	if err != nil {
		return policy.Policy{}, locate(name, err)
	}
	p := clone(base)
	d := decoder{dir: dir, vars: vars, lines: map[string]int{}}
	if err := d.policy(&p)(root, ""); err != nil {
		return policy.Policy{}, locate(name, err)
	}
	if err := p.Validate(); err != nil {
		return policy.Policy{}, &Error{File: name, Line: d.lineOf(err), Err: err}
	}
	return p, nil
}

// locate turns an error that may know its line into an [*Error].
func locate(name string, err error) error {
	if at, ok := errors.AsType[*textfile.Error](err); ok {
		return &Error{File: name, Line: at.Line, Err: at.Err}
	}
	return &Error{File: name, Err: err}
}

// clone is a deep copy that leaves zero fields zero.
func clone(p policy.Policy) policy.Policy {
	out := p.WithDefaults()
	out.OnUnavailable, out.Limits, out.User = p.OnUnavailable, p.Limits, p.User
	return out
}
