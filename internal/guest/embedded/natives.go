//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"crypto/rand"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// A host gives the engine what it has no way to do itself.
type host struct {
	*engine
	input lineReader
	// memory is the run's limit in bytes, or 0.
	memory uint64
	// lastWords is written to the bridge if the heap fills up.
	lastWords string
}

// natives returns the functions that js/types.d.ts declares as Natives.
func (h *host) natives() []native {
	started := time.Now()
	return []native{
		{"evaluate", func(code, file value) value { return h.evalScript(h.string(code), h.string(file)) }},
		{"evaluateModule", func(code, file value) value { return h.evalModule(h.string(code), h.string(file)) }},
		{"runMicrotasks", h.runMicrotasks},
		{"nextRejection", h.nextRejection},
		{"defineLazily", h.defineLazily},
		{"module", func(name, _ value) value {
			module, err := h.module(h.string(name))
			if err != nil {
				return h.throw(err)
			}
			return module
		}},
		{"compile", func(request, _ value) value {
			bundle, err := compiler()(h.string(request))
			release(len(bundle))
			return h.result(bundle, err)
		}},
		{"builtin", func(name, _ value) value {
			compiler() // lets the initialisers run
			return h.builtin(h.string(name))
		}},
		{"peek", h.peek},
		{"callerFile", h.callerFile},
		{"read", h.read},
		{"write", func(fd, text value) value {
			writeAll(int(h.number(fd)), strings.ToValidUTF8(h.string(text), "\uFFFD"))
			return undefined
		}},
		{"onOutOfMemory", func(line, _ value) value {
			h.lastWords = h.string(line)
			return undefined
		}},
		{"exit", func(status, _ value) value {
			os.Exit(int(h.number(status)))
			return undefined
		}},
		{"environ", func(_, _ value) value { return h.newString(strings.Join(os.Environ(), "\x00")) }},
		{"release", func(_, _ value) value { return h.result(kernelRelease()) }},
		{"platform", func(_, _ value) value { return h.newString(platform) }},
		{"arch", func(_, _ value) value { return h.newString(strings.Replace(runtime.GOARCH, "amd64", "x64", 1)) }},
		{"pid", func(_, _ value) value { return h.newNumber(float64(os.Getpid())) }},
		{"chdir", func(dir, _ value) value { return h.result("", chdir(h.string(dir))) }},
		{"cwd", func(_, _ value) value { return h.result(os.Getwd()) }},
		{"now", func(_, _ value) value { return h.newNumber(time.Since(started).Seconds() * 1000) }},
		{"randomize", func(buffer, _ value) value {
			_, err := rand.Read(h.bytes(buffer))
			return h.result("", err)
		}},
		{"encode", func(text, _ value) value { return h.newBuffer(h.string(text)) }},
		{"decode", func(buffer, _ value) value {
			if data := h.bytes(buffer); utf8.Valid(data) {
				return h.newString(string(data))
			}
			return undefined
		}},
		{"domainToASCII", func(domain, _ value) value {
			profile := idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
			return h.result(profile.ToASCII(h.string(domain)))
		}},
	}
}

// release gives the system back what Go has used for code of some size. The engine's heap can't use that, and both count
// against the run's limit.
func release(codeSize int) {
	if codeSize > 256<<10 {
		debug.FreeOSMemory()
	}
}

func (h *host) result(s string, err error) value {
	if err != nil {
		return h.throw(err)
	}
	return h.newString(s)
}

func (h *host) read(timeout, _ value) value {
	line, err := h.input.next(h.number(timeout))
	if err != nil {
		os.Exit(0) // the host has gone
	}
	if line == nil {
		return undefined
	}
	return h.newString(string(line))
}

func (h *host) reportOutOfMemory() {
	if h.lastWords == "" { // the request is still being read, so there is nothing to answer
		writeAll(2, HeapFull+"\n")
	}
	writeAll(wire.Descriptor, h.lastWords)
	os.Exit(1)
}
