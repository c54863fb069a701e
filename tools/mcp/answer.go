package mcp

import (
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script"
)

const (
	maxTraced     = 100     // calls in one answer
	maxImageBytes = 6 << 20 // in one answer: clients have limits on a message too
)

// answer is what a model reads of a run.
type answer struct {
	OK    bool            `json:"ok"`
	Value json.RawMessage `json:"value,omitempty"`
	// ValueStart stands in for a Value that was cut, so that a part is never taken for the whole.
	ValueStart string       `json:"valueStart,omitempty"`
	Error      *hutch.Error `json:"error,omitempty"`
	Console    string       `json:"console"`
	Trace      []hutch.Call `json:"trace"`
	Notes      []string     `json:"notes,omitempty"`
}

// answer gives the result of a run that has ended.
func (c *conversation) answer(r *run) *sdk.CallToolResult {
	a := answer{OK: r.result.OK, Error: r.result.Error, Console: r.console.String(), Trace: r.result.Calls}
	if a.OK {
		a.Value = r.result.Value
	}
	if string(a.Value) == "null" && a.Console == "" {
		a.Notes = append(a.Notes, "the program returned and printed nothing; it is a function's body, so give its value with return, as in: return await main()")
	}
	for _, note := range r.result.Sandbox.Notes {
		if strings.HasPrefix(note.Note, wire.DroppedNote) {
			a.Notes = append(a.Notes, note.Note)
		}
	}
	if r.images.dropped > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("%d images were left out, since an answer holds at most 6MiB of them", r.images.dropped))
	}
	for _, denial := range r.result.Denials {
		a.Notes = append(a.Notes, denial.Reason)
	}
	if change := c.untold(); change != "" {
		a.Notes = append(a.Notes, change)
	}
	content := []sdk.Content{&sdk.TextContent{Text: a.within(int(c.MaxAnswer))}}
	return &sdk.CallToolResult{Content: append(content, r.images.kept...), IsError: !a.OK}
}

// within gives a as JSON of at most limit bytes. Its parts are cut to one size, the greatest that fits, so that a
// small part is not lost to a large one.
func (a answer) within(limit int) string {
	text := a.valueText()
	if whole := encode(a.cut(limit, text)); len(whole) <= limit {
		return whole
	}
	tooLarge := sort.Search(limit, func(size int) bool { return len(encode(a.cut(size, text))) > limit })
	return encode(a.cut(max(tooLarge-1, 0), text))
}

// valueText gives the value's JSON or, for a string, what that stands for.
func (a answer) valueText() string {
	var text string
	if len(a.Value) == 0 || a.Value[0] != '"' || json.Unmarshal(a.Value, &text) != nil {
		return string(a.Value)
	}
	return text
}

// cut keeps about size bytes of each part, and notes what it has cut.
func (a answer) cut(size int, valueText string) answer {
	a.Notes = slices.Clone(a.Notes)
	for i, note := range a.Notes {
		a.Notes[i] = advice.Clip(note, size)
	}
	note := func(format string, args ...any) { a.Notes = append(a.Notes, fmt.Sprintf(format, args...)) }
	raise := advice.Raise(advice.Answer)
	if len(a.Value) > size {
		note("the value was cut: its JSON has %d bytes, and valueStart is only its start, as text. Filter, count or slice it in the program, or %v. "+
			"The program's calls have been made, so do not repeat those that change anything", len(a.Value), raise)
		a.Value, a.ValueStart = nil, advice.Clip(valueText, size)
	}
	if n := len(a.Console); n > size {
		note("the console was cut: it has %d bytes, of which the middle is left out; print less, or %v", n, raise)
		a.Console = strings.ToValidUTF8(a.Console[:size/2], "") + "\n…\n" + strings.ToValidUTF8(a.Console[n-size/2:], "")
	}
	if a.Error != nil {
		var wasCut bool
		if a.Error, wasCut = cutError(*a.Error, size); wasCut {
			note("the error was cut; catch it and return the part that you need, or %v", raise)
		}
	}
	calls := a.Trace
	a.Trace = shorten(calls, maxTraced)
	for len(a.Trace) > 0 && len(encode(a.Trace)) > size {
		a.Trace = shorten(a.Trace, len(a.Trace)/2)
	}
	if more := len(calls) - len(a.Trace); more > 0 {
		note("the trace leaves out %d of %d calls, successful ones first", more, len(calls))
	}
	return a
}

func cutError(e hutch.Error, size int) (_ *hutch.Error, wasCut bool) {
	texts := []*string{&e.Message, &e.Stack}
	if e.Thrown != nil {
		e.Thrown = new(*e.Thrown)
		texts = append(texts, &e.Thrown.Name, &e.Thrown.Code, &e.Thrown.File)
	}
	for _, text := range texts {
		wasCut = wasCut || len(*text) > size
		*text = advice.Clip(*text, size)
	}
	return &e, wasCut
}

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // an answer has only text, numbers and a value that came as JSON
	return strings.TrimSpace(text.String())
}

// shorten keeps at most so many calls, preferring those that failed.
func shorten(calls []hutch.Call, most int) []hutch.Call {
	room := most
	for _, call := range calls {
		if !call.OK {
			room--
		}
	}
	kept := []hutch.Call{}
	for _, call := range calls {
		if call.OK {
			room--
		}
		if (!call.OK || room >= 0) && len(kept) < most {
			kept = append(kept, call)
		}
	}
	return kept
}

// transcript is a console's two streams together. The run's budget bounds it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// album holds the images that fit in one answer.
type album struct {
	kept          []sdk.Content
	size, dropped int
}

func (a *album) add(image script.Image) {
	if a.size+len(image.Data) > maxImageBytes {
		a.dropped++
		return
	}
	a.size += len(image.Data)
	a.kept = append(a.kept, &sdk.ImageContent{MIMEType: image.MIMEType, Data: image.Data})
}
