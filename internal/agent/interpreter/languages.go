package interpreter

import (
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/config/envrule"
)

//go:embed kernels/python/*.py kernels/node/*.cjs kernels/bash/*.bash
var kernels embed.FS

// A language says how its kernel is started and spoken to.
type language struct {
	name  string
	needs string
	// argv has only enough code to read the rest. A cell's `pkill -f` or `ps` should not meet the kernel's source.
	argv      []string
	boot      func(token string) []byte
	encode    func(job) []byte
	interrupt string // is sent before SIGINT
	typed     bool   // its cells are compiled first
}

func languageNamed(name string) (*language, error) {
	switch strings.ToLower(name) {
	case "", "python":
		return &language{
			name: "python", needs: "python3 (3.8 or later)",
			argv: []string{"python3", "-u", "-c", source("python/boot.py")},
			boot: bootFrom("python"), encode: jsonLine[job],
		}, nil
	case "javascript", "js":
		return onNode("javascript"), nil
	case "typescript", "ts":
		return onNode("typescript"), nil
	case "bash":
		return &language{
			name: "bash", needs: "bash",
			argv: []string{"bash", "-c", `IFS= read -r -d '' __hutch_kernel && eval "$__hutch_kernel" && eval "$__hutch_loop"`},
			boot: bootBash, encode: encodeForBash,
		}, nil
	}
	return nil, rpc.Refuse(http.StatusNotFound, "there is no interpreter for %.40q; choose python, javascript, typescript or bash, or run it as a command", name)
}

func onNode(name string) *language {
	return &language{
		name: name, needs: "node (18 or later)", typed: name == "typescript",
		// Stopping a busy callback leaves Node's stack of asynchronous calls uneven, which its check takes for fatal.
		argv: []string{"node", "--no-force-async-hooks-checks", "-e", source("node/boot.cjs")},
		boot: bootFrom("node"), encode: jsonLine[job], interrupt: "interrupt\n",
	}
}

func source(name string) string {
	text, _ := kernels.ReadFile("kernels/" + name) // embedded files can always be read
	return string(text)
}

// bootFrom makes the first line for a kernel whose modules are in a folder.
func bootFrom(folder string) func(token string) []byte {
	return func(token string) []byte {
		files := map[string]string{}
		entries, _ := kernels.ReadDir("kernels/" + folder)
		for _, entry := range entries {
			files[entry.Name()] = source(folder + "/" + entry.Name())
		}
		return jsonLine(map[string]any{"token": token, "files": files})
	}
}

func jsonLine[T any](value T) []byte {
	line, _ := json.Marshal(value) // it has only strings and numbers
	return append(line, '\n')
}

func bootBash(token string) []byte {
	return []byte(source("bash/kernel.bash") + "\x00" + token + "\x00")
}

// encodeForBash gives fields that each end in NUL: the count, the code, each NAME=VALUE, and an empty one.
func encodeForBash(j job) []byte {
	fields := fmt.Appendf(nil, "%d\x00%s\x00", j.Count, j.Code)
	for name, value := range j.Env {
		fields = fmt.Appendf(fields, "%s=%s\x00", name, value)
	}
	return append(fields, 0)
}

// check refuses a cell that the kernel could not be given.
func (l *language) check(cell Cell) error {
	size := len(cell.Code)
	for name, value := range cell.Env {
		size += len(name) + len(value)
		switch {
		case !envrule.ValidName(name), l.name == "bash" && strings.ContainsAny(name, ".-"):
			return rpc.Refuse(http.StatusBadRequest, "%.100q is not a name for a variable; use letters, digits and underscores", name)
		case strings.Contains(value, "\x00"):
			return rpc.Refuse(http.StatusBadRequest, "the value of %s has a NUL byte, which no variable can hold", name)
		}
	}
	switch {
	case size > MaxCode:
		return rpc.Refuse(http.StatusRequestEntityTooLarge, "a cell's code and variables may have %d MiB; write the data to a file instead", MaxCode>>20)
	case l.name == "bash" && strings.Contains(cell.Code, "\x00"):
		return rpc.Refuse(http.StatusBadRequest, "bash cannot run code that has a NUL byte")
	}
	return nil
}
