package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

// patience is how long a pull puts up with a registry that fails.
type patience struct {
	stall   time.Duration // the longest wait for an answer, or for a trickle of its body
	pause   time.Duration // before the first retry. Each further one doubles it
	retries int           // in a row
}

// trickle is the least that counts as progress. Otherwise a byte now and then would hold a pull for ever.
const trickle = 16 << 10

// longestPause is the most that a registry may ask for by Retry-After. A spent quota asks for hours.
const longestPause = time.Minute

// Retry gives the pause before a request is sent again, or a negative one if that would not help.
func (p patience) Retry(attempt int, response *http.Response, err error) (time.Duration, error) {
	const never = -1
	switch {
	case attempt >= p.retries:
		return never, nil
	case err != nil:
		for _, passing := range []error{errStalled, io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
			if errors.Is(err, passing) {
				return p.backoff(attempt), nil
			}
		}
		return never, nil
	case response.StatusCode < 500 && response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusRequestTimeout:
		return never, nil
	}
	asked := retryAfter(response)
	if asked > longestPause {
		return never, nil
	}
	return max(asked, p.backoff(attempt)), nil
}

func retryAfter(response *http.Response) time.Duration {
	value := response.Header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(value, 10, 32)
	return time.Duration(seconds) * time.Second
}

func (p patience) backoff(attempt int) time.Duration { return p.pause<<attempt + rand.N(p.pause) }

// again pauses and says yes if err is a body that was cut, and there are retries left. [patience.Retry] cannot
// see those, since they come after the response's head.
func (p patience) again(ctx context.Context, attempt int, err error) bool {
	if !errors.Is(err, errCut) || attempt >= p.retries {
		return false
	}
	select {
	case <-time.After(p.backoff(attempt)):
		return true
	case <-ctx.Done():
		return false
	}
}

var (
	errStalled = errors.New("the registry is silent or too slow")
	errCut     = errors.New("the download was cut")
	errPlain   = errors.New("plain HTTP is only for a registry on loopback")
)

// transport sees every request, also those for tokens and after redirects. It refuses plain HTTP, and ends a
// request that stalls.
type transport struct {
	base  http.RoundTripper
	stall time.Duration
	local bool // the registry is on loopback
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && (!t.local || !isLoopback(request.URL.Host)) {
		return nil, errPlain
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(t.stall, func() { cancel(errStalled) })
	response, err := t.base.RoundTrip(request.WithContext(ctx))
	timer.Stop()
	if err != nil {
		cancel(err)
		return nil, context.Cause(ctx)
	}
	response.Request = request // its context outlives this body
	response.Body = &watchedBody{body: response.Body, stall: t.stall, timer: timer, cancel: cancel}
	return response, nil
}

// watchedBody counts time only during a Read, so a slow disk is no stall.
type watchedBody struct {
	body   io.ReadCloser
	stall  time.Duration
	timer  *time.Timer
	cancel context.CancelCauseFunc

	waited   time.Duration // since the last whole trickle
	received int           // likewise
}

func (b *watchedBody) Read(p []byte) (int, error) {
	began := time.Now()
	b.timer.Reset(b.stall - b.waited)
	n, err := b.body.Read(p)
	b.timer.Stop()
	b.waited += time.Since(began)
	b.received += n
	if b.received >= trickle {
		b.waited, b.received = 0, 0
	}
	if err != nil && err != io.EOF {
		err = fmt.Errorf("%w: %v", errCut, err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}
