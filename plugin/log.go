package plugin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sidecar/pluginlink"
)

// The limits of one log's fields. The size of one field, as JSON, is at most maxLine.
const (
	maxFields     = 64
	maxFieldsSize = 32 << 10
	maxFieldStub  = 256 // of a field's name, and of what is left of a value that does not fit
	maxGroupPath  = 64  // of the names that lead to a group, which slog's text handler repeats before each member
)

// Log is a line that a hook has logged. Text and Fields are the plugin's words, unescaped.
type Log struct {
	Hook   string
	Level  slog.Level
	Text   string
	Fields json.RawMessage // an object, or nil
	Cut    bool            // some field was left out or shortened
}

func (proc *process) log(line wire.Log) {
	entry := Log{Level: slog.LevelInfo, Text: advice.Clip(line.Text, maxLine)}
	switch line.Level {
	case "warn":
		entry.Level = slog.LevelWarn
	case "error":
		entry.Level = slog.LevelError
	}
	c, count := proc.countLog(line.Call)
	p := proc.plugin
	switch {
	case c == nil:
		entry.Fields, entry.Cut = boundFields(line.Fields)
		proc.console.print("late", Log{Level: entry.Level, Text: line.Text, Fields: entry.Fields, Cut: entry.Cut})
	case count <= proc.limits.Logs:
		entry.Hook = c.hook
		entry.Fields, entry.Cut = boundFields(line.Fields)
		if divert := proc.console.divert; divert != nil {
			divert(entry.linked())
			return
		}
		attributes := append([]any{"hook", printable(c.hook), "text", printable(line.Text)}, entry.attributes()...)
		p.logger.Log(c.ctx, entry.Level, "plugin log", attributes...)
		if p.host.config.LogEvents {
			p.host.events.add(Event{Plugin: p.id, Tenant: p.tenant, Kind: EventLog, Log: &entry})
		}
	case count == proc.limits.Logs+1:
		p.logger.Warn("plugin logs dropped", "hook", printable(c.hook), "limit", proc.limits.Logs)
	}
}

// countLog charges a line to a call, and gives that with its count of lines, or nil if it has ended.
func (proc *process) countLog(number int64) (*call, int) {
	proc.mu.Lock()
	defer proc.mu.Unlock()
	c := proc.calls[number]
	if c == nil {
		return nil, 0
	}
	c.logs++
	if c.logs <= proc.limits.Logs {
		c.active = time.Now()
	}
	return c, c.logs
}

// boundFields gives an object with the members of fields, which is valid JSON, within the limits. A value that does
// not fit becomes a string with its start, so that one large field costs none of the others.
func boundFields(fields []byte) (kept json.RawMessage, cut bool) {
	var members [][]byte
	room := maxFieldsSize - len("{}")
	for name, value := range bridge.Members(fields) {
		key, _ := json.Marshal(advice.Clip(name, maxFieldStub)) // a string always encodes
		cut = cut || len(name) > maxFieldStub
		room -= len(key) + len(":,")
		if len(value) > min(maxLine, room) {
			start := bridge.Text(value)
			if start == "" {
				start = string(value[:min(len(value), maxFieldStub+1)])
			}
			value, _ = json.Marshal(advice.Clip(start, maxFieldStub))
			cut = true
		}
		room -= len(value)
		if room < 0 || len(members) == maxFields {
			cut = true
			break
		}
		members = append(members, bytes.Join([][]byte{key, value}, []byte(":")))
	}
	if members == nil {
		return nil, cut
	}
	return json.RawMessage("{" + string(bytes.Join(members, []byte(","))) + "}"), cut
}

func (l Log) linked() pluginlink.Line {
	return pluginlink.Line{Hook: l.Hook, Level: l.Level, Text: advice.Clip(l.Text, maxLine), Fields: l.Fields}
}

// attributes gives the fields to slog. They have a group of their own, so none can pass for one of the host's.
func (l Log) attributes() (attributes []any) {
	if l.Fields != nil {
		attributes = append(attributes, slog.Attr{Key: "fields", Value: logValue(l.Fields, 0)})
	}
	if l.Cut {
		attributes = append(attributes, slog.Bool("fields_cut", true))
	}
	return attributes
}

// logValue gives valid JSON the nearest of slog's kinds. What has none stays JSON, which both of slog's handlers
// print as such. path is the length of the names that lead to it.
func logValue(value []byte, path int) slog.Value {
	switch value[0] {
	case '"':
		return slog.StringValue(printable(bridge.Text(value)))
	case 't', 'f':
		return slog.BoolValue(value[0] == 't')
	case '{':
		if path > maxGroupPath {
			break
		}
		var group []slog.Attr
		for name, member := range bridge.Members(value) {
			if name == "" {
				name = `""` // slog would merge it with its parent
			}
			key := printable(name)
			group = append(group, slog.Attr{Key: key, Value: logValue(member, path+len(key)+len("."))})
		}
		if group != nil { // slog drops an empty one
			return slog.GroupValue(group...)
		}
	}
	if whole, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return slog.Int64Value(whole)
	}
	if number, err := strconv.ParseFloat(string(value), 64); err == nil && bytes.ContainsAny(value, ".eE") {
		return slog.Float64Value(number)
	}
	return slog.AnyValue(printableJSON(value))
}

// printableJSON is printable for valid JSON, whose meaning it keeps.
func printableJSON(value []byte) json.RawMessage {
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // it is valid
	var out json.RawMessage
	for _, r := range compact.String() {
		if steers(r) { // only in a string, and of the basic plane
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
