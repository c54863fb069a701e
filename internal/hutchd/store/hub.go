package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// channel is where hosts on PostgreSQL tell each other of changes.
const channel = "hutch"

// Topic is something that can change.
type Topic string

func topic(kind, id string) Topic {
	return Topic(fmt.Sprintf("%s%.12x", kind, sha256.Sum256([]byte(id))))
}

// Progress changes with an exec's state and journal.
func Progress(exec string) Topic { return topic("p", exec) }

// Signals changes when whoever awaits an exec has something to do: a cancel, a callback or a verdict.
func Signals(exec string) Topic { return topic("s", exec) }

// Life changes with a machine's state.
func Life(machine string) Topic { return topic("m", machine) }

// hub wakes subscribers. It only saves time: each of them also looks by itself now and then.
type hub struct {
	mu          sync.Mutex
	subscribers map[Topic]map[chan struct{}]struct{}
}

// Subscribe gives a channel that is ready after any change from now on.
func (db *DB) Subscribe(topics ...Topic) (changed <-chan struct{}, stop func()) {
	h, own := &db.hub, make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.subscribers == nil {
		h.subscribers = map[Topic]map[chan struct{}]struct{}{}
	}
	for _, to := range topics {
		if h.subscribers[to] == nil {
			h.subscribers[to] = map[chan struct{}]struct{}{}
		}
		h.subscribers[to][own] = struct{}{}
	}
	return own, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, to := range topics {
			delete(h.subscribers[to], own)
			if len(h.subscribers[to]) == 0 {
				delete(h.subscribers, to)
			}
		}
	}
}

// Watch yields at once, and then after each change or pause, until ctx is done.
func (db *DB) Watch(ctx context.Context, pause time.Duration, topics ...Topic) func(yield func() bool) {
	return func(yield func() bool) {
		changed, stop := db.Subscribe(topics...)
		defer stop()
		for yield() && Sleep(ctx, pause, changed) {
		}
	}
}

func (h *hub) announce(topics ...Topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range topics {
		wake(h.subscribers[name])
	}
}

func (h *hub) announceAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, subscribers := range h.subscribers {
		wake(subscribers)
	}
}

func wake(subscribers map[chan struct{}]struct{}) {
	for subscriber := range subscribers {
		select {
		case subscriber <- struct{}{}:
		default:
		}
	}
}

// listen passes on what other hosts announce, until the function that it gives is called.
func (db *DB) listen(config *pgx.ConnConfig) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var listening sync.WaitGroup
	listening.Go(func() {
		for ctx.Err() == nil {
			if conn, err := pgx.ConnectConfig(ctx, config); err == nil {
				if _, err = conn.Exec(ctx, "LISTEN "+channel); err == nil {
					db.hub.announceAll() // for what was missed
				}
				for err == nil {
					var note *pgconn.Notification
					if note, err = conn.WaitForNotification(ctx); err == nil {
						db.hub.announce(Topic(note.Payload))
					}
				}
				_ = conn.Close(ctx)
			}
			Sleep(ctx, time.Second, nil)
		}
	})
	return func() {
		cancel()
		listening.Wait()
	}
}

// Sleep waits for a while, or until woken is ready. It reports false if ctx is done.
func Sleep(ctx context.Context, duration time.Duration, woken <-chan struct{}) bool {
	select {
	case <-time.After(duration):
	case <-woken:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
