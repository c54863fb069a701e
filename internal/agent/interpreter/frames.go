package interpreter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/config/utf8text"
)

// A kernel shares its two pipes with its cells and their children, so that nothing has to be relayed inside the
// sandbox, and a cell's output cannot overtake its results. What the kernel has to say goes between their bytes, in
// frames:
//
//	0xFF, the kernel's token, a kind, the payload's length in four hexadecimal digits, the payload
//
// The token is random, so nothing prints it by accident, and no text has the first byte. A frame is one write of at
// most PIPE_BUF bytes, so no other write can split it.
const (
	frameBegin    = 'b' // the cell with this count has begun, and can be interrupted
	frameStderr   = 'e' // text for stderr, sent by way of stdout to keep the order of the two
	frameMessage  = 'm' // the start of a result or an error: an [Event] that ends in a newline
	frameContinue = 'c' // more of it
	frameEnd      = 'z' // the cell with this count has ended; it is sent on both pipes

	maxPayload = 4000
)

type pipe int

const (
	stdout pipe = iota
	stderr
)

// An output takes one of a kernel's pipes apart.
type output struct {
	kernel *kernel
	pipe   pipe
	marker []byte

	held     []byte    // what may be the start of a frame
	halves   [2][]byte // for stdout and stderr, the start of a character
	message  []byte
	skipping bool // the rest of a message that is too large

	caller *caller // for the write in progress; nil if nobody listens
	events []Event
}

func newOutput(k *kernel, p pipe, token string) *output {
	return &output{kernel: k, pipe: p, marker: []byte("\xff" + token)}
}

func (o *output) Write(p []byte) (int, error) {
	o.caller = o.kernel.listener(o.pipe)
	rest := p
	if len(o.held) > 0 {
		rest = append(o.held, p...)
	}
	for len(rest) > 0 {
		used := o.next(rest)
		if used == 0 {
			break
		}
		rest = rest[used:]
	}
	o.held = bytes.Clone(rest)
	o.flush()
	return len(p), nil
}

// next handles the text or the frame at the start of data, and gives its length, or 0 if it may be incomplete.
func (o *output) next(data []byte) int {
	if plain := o.beforeMarker(data); plain > 0 {
		o.print(o.pipe, data[:plain])
		return plain
	}
	header := len(o.marker) + 5
	if len(data) < header {
		return 0
	}
	size, err := strconv.ParseUint(string(data[header-4:header]), 16, 16)
	if err != nil || size > maxPayload {
		return len(o.marker)
	}
	end := header + int(size)
	if len(data) < end {
		return 0
	}
	o.frame(data[len(o.marker)], data[header:end])
	return end
}

// beforeMarker gives the length of data up to a marker, or up to the start of one with which it ends.
func (o *output) beforeMarker(data []byte) int {
	if at := bytes.Index(data, o.marker); at >= 0 {
		return at
	}
	if at := bytes.LastIndexByte(data, o.marker[0]); at >= 0 && bytes.HasPrefix(o.marker, data[at:]) {
		return at
	}
	return len(data)
}

func (o *output) frame(kind byte, payload []byte) {
	switch kind {
	case frameBegin:
		count, _ := strconv.Atoi(string(payload)) // no cell has 0
		o.kernel.begin(count)
	case frameStderr:
		o.print(stderr, payload)
	case frameMessage: // an interrupt may have cut the last one short
		o.message, o.skipping = nil, false
		o.collect(payload)
	case frameContinue:
		o.collect(payload)
	case frameEnd:
		for stream, half := range o.halves {
			o.emitText(pipe(stream), half)
		}
		o.halves, o.message = [2][]byte{}, nil
		o.flush()
		count, _ := strconv.Atoi(string(payload))
		o.kernel.end(o.pipe, count)
		o.caller = o.kernel.listener(o.pipe)
	}
}

// print never splits a character between events.
func (o *output) print(stream pipe, text []byte) {
	if stream == stderr {
		o.kernel.complain(text)
	}
	if o.caller == nil {
		return
	}
	if len(o.halves[stream]) > 0 {
		text = append(o.halves[stream], text...)
	}
	whole := len(utf8text.Whole(text))
	o.emitText(stream, text[:whole])
	o.halves[stream] = bytes.Clone(text[whole:])
}

func (o *output) emitText(stream pipe, text []byte) {
	if len(text) > 0 {
		name := [...]string{stdout: "stdout", stderr: "stderr"}[stream]
		o.events = append(o.events, Event{Type: name, Text: new(string(text)), Timestamp: time.Now().UnixNano()})
	}
}

// collect adds to a message. Only stdout carries any, and only while a cell runs.
func (o *output) collect(part []byte) {
	switch {
	case o.skipping || o.pipe != stdout:
	case o.caller == nil:
		o.message, o.skipping = nil, true
	case len(o.message)+len(part) > MaxResult:
		o.message, o.skipping = nil, true
		o.fail(failure("ResultTooLarge", fmt.Sprintf("a result or an error of more than %d MiB was dropped; write it to a file instead", MaxResult>>20)))
	default:
		o.message = append(o.message, part...)
		if bytes.HasSuffix(part, []byte("\n")) {
			o.decode(o.message)
			o.message = nil
		}
	}
}

// decode passes on only the fields of a result or of an error.
func (o *output) decode(message []byte) {
	var e Event
	valid := utf8.Valid(message) && json.Unmarshal(message, &e) == nil
	switch {
	case valid && e.Type == "result" && e.Result != nil:
		o.events = append(o.events, Event{Type: e.Type, Text: e.Text, Result: e.Result})
	case valid && e.Type == "error" && e.Failure != nil:
		o.fail(e.Failure)
	default:
		o.fail(failure("KernelError", "the kernel sent a malformed result, which was dropped"))
	}
}

func (o *output) fail(f *Failure) { o.events = append(o.events, Event{Type: "error", Failure: f}) }

func (o *output) flush() {
	if o.caller != nil {
		o.caller.send(o.events...)
	}
	o.events = nil
}
