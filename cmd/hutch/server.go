package main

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
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/datadir"
)

// serverHelp ends the help of each command that is a client of hutchd.
const serverHelp = `

The server is $HUTCH_URL, with the token $HUTCH_TOKEN. With neither, it is the hutchd on this machine
whose data directory is $HUTCH_DATA, or the default one.`

// How long a server is waited for: one that has never answered, and one that has gone away.
const firstPatience, restartPatience = 2 * time.Second, 15 * time.Minute

// server is the CLI's way to hutchd.
type server struct{ answered bool }

// locate reads the settings afresh, since a local server may come back on another port.
func locate() (*api.Client, error) {
	c := &api.Client{URL: strings.TrimSpace(os.Getenv("HUTCH_URL")), Token: strings.TrimSpace(os.Getenv("HUTCH_TOKEN"))}
	read := func(name string) string {
		dir, err := datadir.Dir()
		if err != nil {
			return ""
		}
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return strings.TrimSpace(string(text))
	}
	local := cmp.Or(read(datadir.URLFile), "http://"+datadir.Address)
	if c.URL = strings.TrimRight(cmp.Or(c.URL, local), "/"); !strings.Contains(c.URL, "://") {
		c.URL = "http://" + c.URL
	}
	if u, err := url.Parse(c.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("HUTCH_URL is not a URL like http://" + datadir.Address)
	}
	if c.Token == "" && strings.Replace(c.URL, "//localhost:", "//127.0.0.1:", 1) == local { // it goes to no other server
		c.Token = read(datadir.TokenFile)
	}
	if strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("HUTCH_TOKEN holds a space or a character that no token has")
	}
	return c, nil
}

// ask repeats a request for as long as the server seems to be restarting.
func ask[T any](ctx context.Context, s *server, request func(*api.Client) (T, error)) (answer T, _ error) {
	told, lastContact := false, time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		c, err := locate()
		if err != nil {
			return answer, err
		}
		contact := &contactTracker{}
		c.HTTP = &http.Client{Transport: contact}
		answer, err = request(c)
		var refusal *api.Error
		var own *os.PathError // from writing to our stdout
		switch {
		case err == nil:
			s.answered = true
			return answer, nil
		case ctx.Err() != nil:
			return answer, context.Cause(ctx)
		case errors.As(err, &own), errors.As(err, new(*tls.CertificateVerificationError)), errors.Is(err, http.ErrSchemeMismatch),
			errors.As(err, &refusal) && (refusal.Status < http.StatusBadGateway || refusal.Status > http.StatusGatewayTimeout):
			return answer, err
		case contact.answered:
			told, lastContact, pause = false, time.Now(), 50*time.Millisecond
		}
		s.answered = s.answered || contact.reached
		if !s.answered && time.Since(lastContact) > firstPatience || time.Since(lastContact) > restartPatience {
			if failure, ok := errors.AsType[*url.Error](err); ok {
				err = failure.Err
			}
			return answer, fmt.Errorf("no server answers at %s (%w)\nstart one with `hutchd`, or set HUTCH_URL and HUTCH_TOKEN", c.URL, err)
		}
		if s.answered && !told && time.Since(lastContact) > firstPatience {
			told = true
			say("the server does not answer; its jobs go on, and this waits for it to come back")
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// contactTracker is a transport that tells how far a request got.
type contactTracker struct {
	reached  bool // something took the connection
	answered bool // with a success
}

func (w *contactTracker) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	var failure *net.OpError
	w.reached = !errors.As(err, &failure) || failure.Op != "dial" && failure.Op != "proxyconnect"
	w.answered = err == nil && response.StatusCode < 300
	return response, err
}
