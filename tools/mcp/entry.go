package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/textfile"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/policy/file"
)

const maxEnvFile = 1 << 20

// entry is a Server that is being read from a file. Its errors quote keys, and never values.
type entry struct {
	Server
	dir          string // the file's
	line         int    // of the key that is being read
	expanded     int    // bytes that variables have added
	kind         string
	fileEnv      map[string]string
	wantsSandbox bool // VS Code would confine it
}

func (e *entry) read(m member) (enabled bool, err error) {
	m.key = "its entry"
	keys, err := m.members()
	if err != nil {
		return false, err
	}
	for _, k := range keys { // first, since a disabled entry may be wrong in any way
		if k.key == "disabled" || k.key == "enabled" {
			on, err := strconv.ParseBool(strings.Trim(string(k.value), `"`))
			if err != nil {
				return false, textfile.Errorf(k.line, "%q must be true or false", k.key)
			} else if on == (k.key == "disabled") {
				return false, nil
			}
		}
	}
	for _, k := range keys {
		e.line = k.line
		if err := e.readKey(k); err != nil {
			return false, err
		}
	}
	e.line = m.line
	if e.fileEnv != nil {
		maps.Copy(e.fileEnv, e.Env)
		e.Env = e.fileEnv
	}
	if e.wantsSandbox && e.Policy == nil {
		return false, errors.New(`it has "sandboxEnabled", which is VS Code's; give it a "policy" too`)
	}
	switch e.kind {
	case "":
	case "stdio", "local":
		e.URL = ""
	case "http", "streamablehttp", "remote":
		e.Command = ""
	case "sse":
		return false, errors.New(`the "sse" transport is not supported; use "type": "http" with the server's streamable HTTP endpoint, or add "disabled": true`)
	default:
		return false, errors.New(`its "type" must be "stdio" or "http"`)
	}
	return true, e.validate()
}

func (e *entry) readKey(k member) (err error) {
	switch k.key {
	case "type", "transportType":
		e.kind, err = e.text(k)
		e.kind = strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(e.kind))
	case "command":
		e.Command, err = e.text(k)
		e.Command = tilde(strings.TrimSpace(e.Command))
	case "args":
		e.Args, err = e.list(k)
	case "env":
		e.Env, err = e.table(k)
	case "envFile":
		err = e.readEnvFile(k)
	case "cwd":
		e.Dir, err = e.path(k)
	case "url", "serverUrl", "httpUrl":
		e.URL, err = e.text(k)
		e.URL = strings.TrimSpace(e.URL)
	case "headers":
		e.Headers, err = e.table(k)
	case "disabledTools", "excludeTools":
		var names []string
		names, err = e.list(k)
		e.Exclude = append(e.Exclude, names...)
	case "timeout":
		e.Timeout, err = duration(k)
	case "startTimeout":
		e.StartTimeout, err = duration(k)
	case "policy":
		err = e.readPolicy(k)
	case "sandboxEnabled":
		e.wantsSandbox = string(k.value) == "true"
	default: // another program's, unless it is a slip that would change what runs, and how confined
		key := strings.TrimSpace(k.key)
		for known, slips := range map[string]int{"policy": 2, "disabled": 1, "command": 1, "args": 1, "env": 0, "headers": 1, "cwd": 0, "url": 0} {
			if k.key != "disabled" && resembles(key, known, slips) || known == "policy" && (resembles(key, "policies", 1) || resembles(key, "policyfile", 1)) {
				return fmt.Errorf("%.128q is not a key; did you mean %q?", k.key, known) //nolint:staticcheck // a question
			}
		}
	}
	return err
}

// text reads a string with its variables put in. A number or a boolean stands for its spelling.
func (e *entry) text(k member) (string, error) {
	var text string
	if k.value[0] == '{' || k.value[0] == '[' || string(k.value) == "null" {
		return "", fmt.Errorf("%.128q must be a string", k.key)
	} else if json.Unmarshal(k.value, &text) != nil {
		return string(k.value), nil
	}
	return e.expand(k.key, text, func(value string) string { return value })
}

func (e *entry) list(k member) (list []string, err error) {
	var items []json.RawMessage
	if json.Unmarshal(k.value, &items) != nil {
		return nil, fmt.Errorf(`%q must be a list, as in ["one", "two"]`, k.key)
	}
	for i, item := range items {
		text, err := e.text(member{key: fmt.Sprintf("%s[%d]", k.key, i), value: item})
		if err != nil {
			return nil, err
		}
		list = append(list, text)
	}
	return list, nil
}

func (e *entry) table(k member) (map[string]string, error) {
	items, err := member{strconv.Quote(k.key), k.value, k.line}.members()
	table := map[string]string{}
	for _, item := range items {
		e.line = item.line
		if table[item.key], err = e.text(item); err != nil {
			break
		}
	}
	return table, err
}

// path reads a path, which starts at the file's directory if it is relative.
func (e *entry) path(k member) (string, error) {
	path, err := e.text(k)
	if path = tilde(path); path != "" && !filepath.IsAbs(path) {
		path = filepath.Join(e.dir, path)
	}
	return path, err
}

func tilde(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// duration reads "90s". A bare number is seconds to Cline, which allows up to 3600, and milliseconds to
// other programs.
func duration(k member) (time.Duration, error) {
	text := strings.Trim(string(k.value), `"`)
	d, err := units.ParseDuration(text)
	if n, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && n > 0 && n < 1e12 {
		d, err = time.Duration(n*float64(time.Millisecond)), nil
		if n <= 3600 {
			d *= 1000
		}
	}
	if err != nil || d <= 0 {
		return 0, fmt.Errorf(`%q must be a length of time, as in "90s"`, k.key)
	}
	return d, nil
}

func (e *entry) readPolicy(k member) error {
	var p policy.Policy
	switch k.value[0] {
	case '"':
		path, err := e.path(k)
		if err == nil && path == "" {
			err = errors.New("the path is empty")
		}
		if err == nil {
			p, err = file.Load(path, policy.Roomy(), nil)
		}
		if err != nil {
			return fmt.Errorf("policy: %v", err)
		}
	case '{':
		text, err := e.expand(k.key, string(k.value), func(value string) string {
			quoted, _ := json.Marshal(value)
			return string(quoted[1 : len(quoted)-1])
		})
		if err == nil {
			p, err = file.Parse([]byte(text), filepath.Join(e.dir, "policy.json"), policy.Roomy(), nil)
		}
		if fault, ok := errors.AsType[*file.Error](err); ok {
			return textfile.Errorf(k.line+max(fault.Line-1, 0), "policy: %v", fault.Err)
		} else if err != nil {
			return err
		}
	default:
		return errors.New(`"policy" must be an object, or the path of a policy file`)
	}
	e.Policy = &p
	return nil
}

// readEnvFile reads lines of NAME=VALUE, with optional export, quotes and comments.
func (e *entry) readEnvFile(k member) error {
	path, err := e.path(k)
	if err != nil || path == "" {
		return err
	}
	text, err := textfile.Read(path, maxEnvFile)
	if err != nil {
		return fmt.Errorf("envFile: %v", err)
	}
	e.fileEnv = map[string]string{}
	for i, line := range bytes.Split(text, []byte("\n")) {
		line := strings.TrimPrefix(strings.TrimSpace(string(line)), "export ")
		if line == "" || line[0] == '#' {
			continue
		}
		name, value, ok := strings.Cut(line, "=")
		value = strings.TrimSpace(value)
		switch {
		case strings.HasPrefix(value, `'`):
			value, _, ok = strings.Cut(value[1:], `'`)
		case strings.HasPrefix(value, `"`):
			quoted, _ := strconv.QuotedPrefix(value)
			value, err = strconv.Unquote(quoted)
		default:
			value, _, _ = strings.Cut(value, " #")
			value = strings.TrimSpace(value)
		}
		if !ok || err != nil {
			return fmt.Errorf("envFile: %s:%d: write NAME=VALUE on one line, and close any quote", path, i+1)
		}
		e.fileEnv[strings.TrimSpace(name)] = value
	}
	return nil
}
