package sidecar

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/sidecar/pluginlink"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// pluginNews tells a client of one plugin's events and logs, in the order in which they happen.
type pluginNews struct {
	events         *outbox
	plugin, tenant string
	onEvent        protocol.Listener[protocol.PluginEvent]
	onLog          protocol.Listener[protocol.PluginLog]
}

// event is never dropped. A plugin causes few beyond those of the client's own requests.
func (n pluginNews) event(kind string, err error) {
	post(n.events, n.onEvent, protocol.PluginEvent{Plugin: n.plugin, Tenant: n.tenant, Kind: kind, Error: pluginFailureOf(err)})
}

func (n pluginNews) line(line pluginlink.Line) {
	offer(n.events, n.onLog, protocol.PluginLog{
		Plugin: n.plugin, Tenant: n.tenant, Hook: line.Hook, Level: strings.ToLower(line.Level.String()), Text: line.Text, Fields: line.Fields,
	})
}

// flush waits until the news so far comes before any answer.
func (n pluginNews) flush() {
	if dropped := n.events.flush(); dropped > 0 {
		n.logger().Warn("plugin logs dropped", "unread", dropped)
		n.events.flush()
	}
}

// logger passes on the host's own warnings about the plugin, such as that its logs are being dropped.
func (n pluginNews) logger() *slog.Logger { return slog.New(warningHandler{n}) }

type warningHandler struct{ news pluginNews }

func (warningHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (h warningHandler) Handle(_ context.Context, record slog.Record) error {
	fields := map[string]any{}
	for attribute := range record.Attrs {
		fields[attribute.Key] = attribute.Value.Any()
	}
	text, err := json.Marshal(fields)
	h.news.line(pluginlink.Line{Level: record.Level, Text: record.Message, Fields: text})
	return err
}

// WithAttrs is given only the plugin and the tenant, which every line has.
func (h warningHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h warningHandler) WithGroup(string) slog.Handler { return h }
