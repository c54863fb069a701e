package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/hutch-sandbox/hutch/internal/config/textfile"
)

const maxFile = 16 << 20 // Claude Code keeps its history in the same file

// Load reads the servers from a file of up to 16 MiB, as Claude Desktop, Claude Code, Cursor or VS Code
// saves it: {"mcpServers": {...}} or {"servers": {...}}. It skips disabled entries and other programs'
// keys, and puts in the values of ${VAR}, ${VAR:-default} and ${env:VAR}. It starts nothing.
//
// The file names programs to run on the host, so load only files that you trust.
func Load(path string) ([]Server, error) {
	text, err := textfile.Read(path, maxFile)
	if err != nil && !errors.As(err, new(*textfile.Error)) {
		return nil, err
	}
	var servers []Server
	if err == nil {
		servers, err = parse(text, path)
	}
	if at, ok := errors.AsType[*textfile.Error](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", path, at.Line, at.Err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return servers, nil
}

const shape = `{"mcpServers": {"NAME": {"command": "PROGRAM", "args": [...]}}}`

func parse(text []byte, path string) (servers []Server, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("the file is empty; write " + shape)
	}
	if text, err = textfile.JSON(text); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(textfile.Dir(path))
	if err != nil {
		return nil, err
	}
	entries, err := serverEntries(member{key: "the file", value: text, line: 1}, true)
	if err != nil {
		return nil, err
	}
	for _, m := range entries {
		e := entry{Server: Server{Name: m.key}, dir: dir, line: m.line}
		enabled, err := e.read(m)
		if enabled && err == nil && slices.ContainsFunc(servers, func(s Server) bool { return s.Name == m.key }) {
			err = errors.New("an earlier server has that name; rename one")
		}
		if at, ok := errors.AsType[*textfile.Error](err); ok {
			e.line, err = at.Line, at.Err
		}
		if err != nil {
			return nil, textfile.Errorf(e.line, "server %.128q: %s", m.key, newRedactor(Server{substituted: e.substituted}).redact(err.Error()))
		}
		if enabled {
			if servers = append(servers, e.Server); len(servers) > maxServers {
				return nil, textfile.Errorf(m.line, "there are more than %d servers; disable some", maxServers)
			}
		}
	}
	if len(servers) == 0 {
		return nil, errors.New("it has no server that is enabled; write " + shape)
	}
	return servers, nil
}

// serverEntries finds the entries under each of the keys that programs use.
func serverEntries(file member, top bool) (entries []member, err error) {
	keys, err := file.members()
	if err != nil {
		return nil, err
	}
	for _, m := range keys {
		var more []member
		switch {
		case m.key == "mcpServers", m.key == "servers":
			more, err = m.members()
		case m.key == "mcp" && top && m.value[0] == '{': // VS Code's settings.json
			more, err = serverEntries(m, false)
		case m.key == "policy":
			err = textfile.Errorf(m.line, `"policy" confines nothing here; move it into a server's entry`)
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

// member is a key of a JSON object, with its value and the line on which that starts.
type member struct {
	key   string
	value json.RawMessage
	line  int
}

// members gives the keys of m's value in their order, without those that are null. The value is valid JSON.
func (m member) members() (list []member, err error) {
	decoder := json.NewDecoder(bytes.NewReader(m.value))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, textfile.Errorf(m.line, "%.128s must be an object, in { }", m.key)
	}
	line, counted, seen := m.line, 0, map[string]bool{}
	for decoder.More() {
		token, _ := decoder.Token()
		var next member
		next.key, _ = token.(string)
		if err := decoder.Decode(&next.value); err != nil {
			return nil, textfile.Errorf(line, "not valid JSON")
		}
		start := int(decoder.InputOffset()) - len(next.value)
		line, counted = line+bytes.Count(m.value[counted:start], []byte("\n")), start
		next.line = line
		if seen[next.key] && !isComment(next) {
			return nil, textfile.Errorf(line, "%.128q is there twice; remove one", next.key)
		}
		seen[next.key] = true
		if string(next.value) != "null" && !isComment(next) {
			list = append(list, next)
		}
	}
	return list, nil
}

// isComment knows the keys that stand for comments in programs that allow none.
func isComment(m member) bool {
	return m.key == "//" || m.key == "_comment" || m.key == "$comment"
}

// resembles reports whether key is within a number of slips of a known one.
func resembles(key, known string, slips int) bool {
	return len(key) <= len(known)+slips && levenshtein.ComputeDistance(strings.ToLower(key), known) <= slips
}
