// Package client finds a hutchd and rides out its restarts, for the CLI and the sidecar. It links no server.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/datadir"
)

// How long a server is waited for: one that has never answered, and one that has gone away.
const firstPatience, restartPatience = 2 * time.Second, 15 * time.Minute

// Server is the way to one hutchd. It is safe for concurrent use, and its copies share whether it has ever answered.
type Server struct {
	// Token is sent in place of the environment's.
	Token string
	// Patience is how long a server that has gone away is waited for. Zero is 15 minutes, and a negative one has no end.
	Patience time.Duration
	// Say, if not nil, is told why a request takes long.
	Say func(format string, args ...any)

	url      string
	answered *atomic.Bool
}

// At gives the server at address, which gets no token but Token. With no address it is the server that the
// environment names, or else the one on this machine.
func At(address string) Server { return Server{url: address, answered: new(atomic.Bool)} }

// SettingError says that a URL or a token cannot be one.
type SettingError struct{ error }

// UnreachableError says that the server was given up on.
type UnreachableError struct{ error }

// A finalError is not the server's doing, so that no further try would help.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Locate reads the settings afresh, since a local server may come back on another port.
func (s Server) Locate() (*api.Client, error) {
	c := &api.Client{URL: strings.TrimSpace(s.url), Token: strings.TrimSpace(s.Token)}
	urlName, tokenName, local := "the url", "the token", ""
	if s.url == "" {
		local = cmp.Or(readSetting(datadir.URLFile), "http://"+datadir.Address)
		c.URL, urlName = cmp.Or(strings.TrimSpace(os.Getenv("HUTCH_URL")), local), "HUTCH_URL"
		if c.Token == "" {
			c.Token, tokenName = strings.TrimSpace(os.Getenv("HUTCH_TOKEN")), "HUTCH_TOKEN"
		}
	}
	if c.URL = strings.TrimRight(c.URL, "/"); !strings.Contains(c.URL, "://") {
		c.URL = "http://" + c.URL
	}
	if u, err := url.Parse(c.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, SettingError{errors.New(urlName + " is not a URL like http://" + datadir.Address)}
	}
	if c.Token == "" && strings.Replace(c.URL, "//localhost:", "//127.0.0.1:", 1) == local { // it goes to no other server
		c.Token = readSetting(datadir.TokenFile)
	}
	if strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, SettingError{errors.New(tokenName + " holds a space or a character that no token has")}
	}
	return c, nil
}

// readSetting gives the text of a file in the data directory, or "".
func readSetting(name string) string {
	dir, err := datadir.Dir()
	if err != nil {
		return ""
	}
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(text))
}

// Ask repeats a request for as long as the server seems to be restarting. The request must be safe to repeat.
func Ask[T any](ctx context.Context, s Server, request func(*api.Client) (T, error)) (answer T, _ error) {
	told, lastContact := false, time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		c, err := s.Locate()
		if err != nil {
			return answer, err
		}
		contact := &contactTracker{}
		c.HTTP = &http.Client{Transport: contact}
		answer, err = request(c)
		if err == nil || contact.reached {
			s.answered.Store(true)
		}
		switch {
		case err == nil:
			return answer, nil
		case ctx.Err() != nil:
			return answer, context.Cause(ctx)
		case !mayPass(err):
			return answer, err
		case contact.answered:
			told, lastContact, pause = false, time.Now(), 50*time.Millisecond
		}
		if s.outOfPatience(time.Since(lastContact)) {
			return answer, s.unreachable(c.URL, err)
		}
		if !told && time.Since(lastContact) > firstPatience {
			told = true
			s.say("the server does not answer; its jobs go on, and this waits for it to come back")
		}
		sleep(ctx, pause)
	}
}

// Do is [Ask] for a request without an answer.
func Do(ctx context.Context, s Server, request func(*api.Client) error) error {
	_, err := Ask(ctx, s, func(c *api.Client) (none struct{}, _ error) { return none, request(c) })
	return err
}

// mayPass reports whether err is one that a restart causes.
func mayPass(err error) bool {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Status >= http.StatusBadGateway && refusal.Status <= http.StatusGatewayTimeout
	}
	return !errors.As(err, new(finalError)) && !errors.As(err, new(*tls.CertificateVerificationError)) && !errors.Is(err, http.ErrSchemeMismatch)
}

func (s Server) outOfPatience(waited time.Duration) bool {
	return !s.answered.Load() && waited > firstPatience || s.Patience >= 0 && waited > cmp.Or(s.Patience, restartPatience)
}

func (s Server) unreachable(address string, cause error) error {
	if failure, ok := errors.AsType[*url.Error](cause); ok {
		cause = failure.Err
	}
	cure := "set HUTCH_URL and HUTCH_TOKEN"
	if s.url != "" {
		cure = "check the url"
	}
	return UnreachableError{fmt.Errorf("no server answers at %s (%w)\nstart one with `hutchd`, or %s", address, cause, cure)}
}

func (s Server) say(format string, args ...any) {
	if s.Say != nil {
		s.Say(format, args...)
	}
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

func refusedWith(err error, status int) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Status == status
}

// contactTracker is a transport that tells how far a request got.
type contactTracker struct {
	reached  bool // something took the connection
	answered bool // with a success
}

func (w *contactTracker) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	w.reached = !neverSent(err) && request.Context().Err() == nil
	w.answered = err == nil && response.StatusCode < 300
	return response, err
}

func neverSent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && (failure.Op == "dial" || failure.Op == "proxyconnect")
}
