package e2b

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
)

type watchRequest struct {
	Path               string `json:"path"`
	Recursive          bool   `json:"recursive"`
	IncludeEntry       bool   `json:"includeEntry"`
	AllowNetworkMounts bool   `json:"allowNetworkMounts"`
}

func (in *watchRequest) forAgent(v *visit) (guestfs.WatchRequest, error) {
	name, err := v.file(cmp.Or(in.Path, "."))
	return guestfs.WatchRequest{Path: name, Recursive: in.Recursive, Entries: in.IncludeEntry, Remote: in.AllowNetworkMounts}, err
}

type fileEvent struct {
	Name  string     `json:"name"`
	Type  string     `json:"type"`
	Entry *fileEntry `json:"entry,omitempty"`
}

func showFileEvent(e guestfs.Event) *fileEvent {
	return &fileEvent{e.Name, "EVENT_TYPE_" + strings.ToUpper(string(e.Op)), showEntry(e.Entry)}
}

// watchFailure gives the error with which the agent has ended a watch, or nil.
func watchFailure(changes guestfs.Changes) error {
	if changes.Error == "" {
		return nil
	}
	return connect.NewError(connect.CodeAborted, errors.New(changes.Error))
}

// watchMessage has one of its fields.
type watchMessage struct {
	Start      *struct{}  `json:"start,omitempty"`
	Filesystem *fileEvent `json:"filesystem,omitempty"`
	Keepalive  *struct{}  `json:"keepalive,omitempty"`
}

func watchDir(ctx context.Context, v *visit, in *watchRequest, send func(*watchMessage) error) error {
	request, err := in.forAgent(v)
	if err != nil {
		return err
	}
	conn, err := guestfs.Watch.Open(ctx, v.agent, request)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if err := send(&watchMessage{Start: &struct{}{}}); err != nil {
		return err
	}
	quiet := &quietReader{conn, v.keepalive(), func() error { return send(&watchMessage{Keepalive: &struct{}{}}) }}
	lines := bufio.NewScanner(budget.Counted{ReadWriteCloser: quiet, Context: ctx, In: 4})
	lines.Buffer(nil, guestfs.MaxLine)
	for lines.Scan() {
		var changes guestfs.Changes
		if json.Unmarshal(lines.Bytes(), &changes) != nil {
			break
		}
		for _, event := range changes.Events {
			if err := send(&watchMessage{Filesystem: showFileEvent(event)}); err != nil {
				return err
			}
		}
		if err := watchFailure(changes); err != nil {
			return err
		}
		budget.Of(ctx).Clear()
	}
	return cmp.Or(ctx.Err(), lines.Err(), refuse(http.StatusBadGateway, "the sandbox's agent has ended the watch"))
}

// quietReader calls ping whenever nothing has come for an interval.
type quietReader struct {
	net.Conn
	interval time.Duration
	ping     func() error
}

func (r *quietReader) Read(data []byte) (int, error) {
	for {
		_ = r.SetReadDeadline(time.Now().Add(r.interval))
		n, err := r.Conn.Read(data)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if err := r.ping(); err != nil || n > 0 {
			return n, err
		}
	}
}

type watcherID struct {
	ID string `json:"watcherId"`
}

func createWatcher(ctx context.Context, v *visit, in *watchRequest) (*watcherID, error) {
	request, err := in.forAgent(v)
	if err != nil {
		return nil, err
	}
	watcher, err := guestfs.CreateWatcher.Call(ctx, v.agent, request)
	return &watcherID{watcher.ID}, err
}

type watcherEvents struct {
	Events []*fileEvent `json:"events,omitempty"`
}

// pollWatcher takes events for as long as there are any, and room for them. Those that it has taken are answered
// whatever follows, since the agent no longer has them. A watcher's failure lasts, so the next request gets that.
func pollWatcher(ctx context.Context, v *visit, in *watcherID) (*watcherEvents, error) {
	const rounds = 64
	out := new(watcherEvents)
	for range rounds {
		changes, err := guestfs.PollWatcher.Call(ctx, v.agent, guestfs.Watcher{ID: in.ID})
		if err := cmp.Or(err, watchFailure(changes)); err != nil && len(out.Events) == 0 {
			return nil, err
		}
		var weight int64
		for _, e := range changes.Events {
			event := showFileEvent(e)
			out.Events, weight = append(out.Events, event), weight+256+3*int64(len(e.Name))+event.Entry.weight()
		}
		if weight == 0 || !budget.Of(ctx).Try(weight) {
			break
		}
	}
	return out, nil
}

func removeWatcher(ctx context.Context, v *visit, in *watcherID) (*struct{}, error) {
	_, err := guestfs.RemoveWatcher.Call(ctx, v.agent, guestfs.Watcher{ID: in.ID})
	return &struct{}{}, err
}
