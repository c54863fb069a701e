package vault

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/plugin/internal/fault"
)

const (
	maxRedirects = 10
	maxHeader    = 64 << 10
	// maxStall is how long a server may send nothing.
	maxStall = time.Minute
)

// fetch gets target, and passes on its body and the length that was announced, or -1. Every connection
// is made by the egress filter, so a redirect is vetted as the first request is.
func fetch(ctx context.Context, network egress.Config, target string, receive func(io.Reader, int64) error) error {
	filter, err := egress.New(network)
	if err != nil {
		return fault.New(fault.Unavailable, "the host's proxy settings are not valid")
	}
	defer filter.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(maxStall, func() { cancel(errors.New("the server sent nothing for a minute")) })
	defer stalled.Stop()

	client := http.Client{
		// A pin is of the bytes as they are served, so nothing is decompressed.
		Transport:     &http.Transport{DialContext: dialer(filter), DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxHeader},
		CheckRedirect: checkRedirect,
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return explain(err)
	}
	request.Header.Set("User-Agent", "hutch")
	response, err := client.Do(request)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = response.Body.Close() }()
	if status := response.StatusCode; status != http.StatusOK {
		return fault.New(fault.Failed, "the download failed: the server answered %d %s", status, http.StatusText(status))
	}
	return explain(receive(progress{response.Body, stalled}, response.ContentLength))
}

func dialer(filter *egress.Filter) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		host, portText, _ := net.SplitHostPort(address) // net/http has joined them
		port, err := strconv.ParseUint(portText, 10, 16)
		if err != nil || port == 0 {
			return nil, fault.New(fault.Invalid, "a URL's port must be from 1 to 65535")
		}
		return filter.Connect(ctx, host, uint16(port))
	}
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // the first URL may be signed
	switch {
	case len(via) > maxRedirects:
		return fault.New(fault.Failed, "the download failed: it was redirected more than %d times", maxRedirects)
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return fault.New(fault.Denied, "the download was redirected from https to %.20s", next.URL.Scheme)
	}
	return nil
}

func explain(err error) error {
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded
	}
	if _, local := errors.AsType[*fs.PathError](err); local || err == nil {
		return err
	}
	where := "the server"
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if target, _ := url.Parse(failed.URL); target != nil && target.Host != "" {
			where = target.Host
		}
		err = failed.Err
	}
	if _, refused := errors.AsType[*egress.Refusal](err); refused { // its reason may tell what a private name resolves to
		return fault.New(fault.Denied, "the application does not allow downloads from %.300s; a private address needs %v", where, advice.VaultRule)
	}
	return fault.New(fault.Failed, "the download from %.300s failed: %.500v", where, err)
}

// progress puts a timer back whenever it reads.
type progress struct {
	io.Reader
	stalled *time.Timer
}

func (p progress) Read(data []byte) (int, error) {
	p.stalled.Reset(maxStall)
	return p.Reader.Read(data)
}
