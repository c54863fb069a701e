//go:build linux

package agent

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// signatureLife is how long a signature can pass: its timestamp may be five minutes off, either way.
	signatureLife = 10 * time.Minute
	// maxStreams bounds the streams of one method in a minute. A preview's visitors must not use up those of commands.
	maxStreams = 30_000
)

// signatures are those that have opened streams. What a stream carries is not signed, so a replay would hand it to
// whoever had seen the request.
type signatures struct {
	mu      sync.Mutex
	batches []*batch // oldest first
}

// batch has a minute's signatures of one method, by their first bytes. Each is dropped whole, so that an idle agent holds none.
type batch struct {
	method string
	began  time.Time
	seen   map[[16]byte]struct{}
}

// admit records a signature that has been verified, unless it is known.
func (s *signatures) admit(method, signature string) *refusal {
	key := [16]byte([]byte(signature))
	s.mu.Lock()
	defer s.mu.Unlock()
	var current *batch
	for _, b := range s.batches {
		if _, known := b.seen[key]; known {
			return refuse(http.StatusUnauthorized, "this request has opened a stream before")
		} else if b.method == method && time.Since(b.began) < time.Minute {
			current = b
		}
	}
	if current == nil {
		current = &batch{method, time.Now(), map[[16]byte]struct{}{}}
		s.batches = append(s.batches, current)
		time.AfterFunc(time.Minute+signatureLife, func() { s.drop(current) })
	} else if len(current.seen) == maxStreams {
		return refuse(http.StatusTooManyRequests, "%s has been asked for %d times in a minute, which is the most; try again later", method, maxStreams)
	}
	current.seen[key] = struct{}{}
	return nil
}

func (s *signatures) drop(old *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches = slices.DeleteFunc(s.batches, func(b *batch) bool { return b == old })
}
