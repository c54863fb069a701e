package browser

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	maxTabs      = 8
	maxNotes     = 10
	startTimeout = 45 * time.Second
	// loadPatience is how long an action waits for a page's last images and frames.
	loadPatience = 10 * time.Second
)

// session is one life of Chromium.
type session struct {
	rules   egress.Rules
	refs    *refs
	proxy   *proxy
	process *process
	conn    *conn

	mu      sync.Mutex
	changed chan struct{}     // closed and replaced by each event
	tabs    []*tab            // the last is the current one
	opening bool              // a blank tab has been asked for
	remotes map[string]remote // by frame ID
	notes   []string          // what the script has yet to be told
	refusal error             // of the first navigation that failed since the action began

	acceptDialogs bool
}

// tab is a page. Its ID is that of its main frame too.
type tab struct {
	id, target string
	loading    map[string]bool // by frame ID
	popUp      bool
	shown      bool // it has had a document from the network
}

// remote is a frame in a process of its own, and so with a protocol session of its own.
type remote struct {
	tab    *tab
	target string
}

func start(ctx context.Context, b *Browser) (s *session, err error) {
	s = &session{rules: b.network.Rules, refs: &b.refs, changed: make(chan struct{}), remotes: map[string]remote{}}
	s.proxy, err = newProxy(b.network, func(refusal error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.note(refusal.Error())
	})
	if err != nil {
		return nil, err
	}
	if s.process, err = launch(ctx, b.program, s.proxy.web.Addr().String(), s.proxy.sockets.Addr().String()); err != nil {
		s.proxy.close()
		return nil, err
	}
	s.conn = newConn(s.process.replies, s.process.commands)
	go s.conn.serve(s.handle)
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// Interception on the browser itself covers every page, frame and worker from its first request.
	err = s.conn.call(ctx, "", "Fetch.enable", params{"handleAuthRequests": true, "patterns": []params{{"urlPattern": "*"}}}, nil)
	if err == nil {
		err = s.conn.call(ctx, "", "Browser.setDownloadBehavior", params{"behavior": "deny", "eventsEnabled": true}, nil)
	}
	if err == nil {
		err = s.conn.call(ctx, "", "Target.setAutoAttach", autoAttach("page"), nil)
	}
	if err == nil {
		err = s.until(ctx, func() bool { return len(s.tabs) > 0 })
	}
	if err != nil {
		_ = s.stop()
		return nil, s.process.explain(err)
	}
	return s, nil
}

// autoAttach asks for a session with each new target of a kind. Only pages are held until they are
// prepared: to hold frames would hold workers too.
func autoAttach(kind string) params {
	return params{"autoAttach": true, "waitForDebuggerOnStart": kind == "page", "flatten": true, "filter": []params{{"type": kind}}}
}

// stop cuts the network first: once the pipe closes, Chromium releases the requests that it has paused.
func (s *session) stop() error {
	s.proxy.close()
	err := s.process.stop()
	<-s.conn.done
	s.refs.forget()
	return err
}

// until waits for a condition, which is tested under s.mu.
func (s *session) until(ctx context.Context, condition func() bool) error {
	for {
		s.mu.Lock()
		met, changed := condition(), s.changed
		s.mu.Unlock()
		if met {
			return nil
		}
		select {
		case <-changed:
		case <-s.conn.done:
			return s.conn.err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// current gives the newest tab, and opens one if none is left.
func (s *session) current(ctx context.Context) (t *tab, err error) {
	err = s.until(ctx, func() bool {
		if len(s.tabs) > 0 {
			t = s.tabs[len(s.tabs)-1]
		} else if !s.opening {
			s.opening = true
			s.conn.post("", "Target.createTarget", params{"url": "about:blank"})
		}
		return t != nil
	})
	return t, err
}

// settle gives a page a moment to react to an action, and waits for any page that it opens.
func (s *session) settle(ctx context.Context, t *tab) error {
	for range 3 { // a page may send the browser on as soon as it has loaded
		err := s.ping(ctx, t)
		if err == nil || rejected(err) {
			err = pause(ctx, 40*time.Millisecond)
		}
		if err != nil {
			return err
		}
		if t, err = s.current(ctx); err != nil {
			return err
		}
		// The answer comes after the events of whatever the page has begun meanwhile.
		if err := s.ping(ctx, t); err != nil && !rejected(err) {
			return err
		}
		waited := false
		patience, cancel := context.WithTimeout(ctx, loadPatience)
		err = s.until(patience, func() bool {
			busy := len(t.loading) > 0 && slices.Contains(s.tabs, t)
			waited = waited || busy
			return !busy
		})
		cancel()
		if err != nil || !waited { // a page that is still loading is reported as such
			break
		}
	}
	return ctx.Err()
}

// ping waits until a page has dealt with all that was sent to it.
func (s *session) ping(ctx context.Context, t *tab) error {
	return s.conn.call(ctx, t.target, "Runtime.evaluate", params{"expression": "0"}, nil)
}

// revive stops a tab's loading, and reports whether it answers then.
func (s *session) revive(ctx context.Context, t *tab) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	s.conn.post(t.target, "Page.stopLoading", nil)
	return s.ping(ctx, t) == nil
}

// note keeps something for the next result. The caller holds s.mu.
func (s *session) note(text string) {
	switch {
	case slices.Contains(s.notes, text):
	case len(s.notes) < maxNotes:
		s.notes = append(s.notes, text)
	case len(s.notes) == maxNotes:
		s.notes = append(s.notes, "more notes were left out")
	}
}

// status is what every tool tells of the current tab.
type status struct {
	URL     string   `json:"url"`
	Title   string   `json:"title"`
	Loading bool     `json:"loading,omitempty"`
	PopUp   bool     `json:"popUp,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// status describes the current tab, and takes the notes.
func (s *session) status(ctx context.Context) (status, error) {
	st, t, err := s.locate(ctx)
	if err != nil {
		return st, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusal != nil {
		s.note(s.refusal.Error())
	}
	st.URL, st.Title = advice.Clip(st.URL, maxURL), advice.Clip(st.Title, maxText)
	st.Loading, st.PopUp, st.Notes = t.loading[t.id], t.popUp, s.notes
	s.notes, s.refusal = nil, nil
	return st, nil
}

// locate gives the current tab with its URL and title.
func (s *session) locate(ctx context.Context) (st status, t *tab, err error) {
	for range 3 { // a pop-up may close at any moment
		if t, err = s.current(ctx); err != nil {
			break
		}
		var reply struct{ TargetInfo targetInfo }
		if err = s.conn.call(ctx, "", "Target.getTargetInfo", params{"targetId": t.id}, &reply); !rejected(err) {
			return status{URL: reply.TargetInfo.URL, Title: reply.TargetInfo.Title}, t, err
		}
	}
	return st, t, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
