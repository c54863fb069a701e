package vault

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin/internal/fault"
)

// A world is a vault whose resolver and dialer are fakes: whatever is dialed, it reaches the test's own server.
type world struct {
	*Vault
	t               *testing.T
	dials, consents atomic.Int64
	halfway         chan struct{}
}

func newWorld(t *testing.T, config Config, rules ...string) *world {
	w := &world{t: t, halfway: make(chan struct{}, 1)}
	server := httptest.NewServer(http.HandlerFunc(w.serve))
	t.Cleanup(server.Close)
	allow, err := netrule.ParseList(append(rules, "*"))
	testenv.Check(t, err)
	config.Network = egress.Config{
		Rules:  egress.Rules{Allow: allow},
		Getenv: func(string) string { return "" },
		Resolve: func(_ context.Context, name string) ([]netip.Addr, error) {
			if strings.HasPrefix(name, "mirror.") {
				return []netip.Addr{netip.MustParseAddr("10.1.2.3")}, nil
			}
			return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
		},
		Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			w.dials.Add(1)
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		},
	}
	if config.Consent == nil {
		config.Consent = func(context.Context, Request) bool { return w.consents.Add(1) > 0 }
	}
	w.Vault, err = Open(t.TempDir(), "p", config)
	testenv.Check(t, err)
	return w
}

// serve answers /N with N bytes, and announces their length unless there is a query.
func (w *world) serve(out http.ResponseWriter, r *http.Request) {
	switch size, err := strconv.Atoi(r.URL.Path[1:]); {
	case r.URL.Path == "/to":
		http.Redirect(out, r, r.URL.RawQuery, http.StatusFound)
	case r.URL.Path == "/loop":
		http.Redirect(out, r, "/loop", http.StatusFound)
	case r.URL.Path == "/half":
		out.Header().Set("Content-Length", "8")
		_, _ = fmt.Fprint(out, "half")
		out.(http.Flusher).Flush()
		if r.URL.RawQuery == "wait" {
			w.halfway <- struct{}{}
			<-r.Context().Done()
		}
	case err != nil:
		http.NotFound(out, r)
	default:
		if r.URL.RawQuery != "" {
			out.(http.Flusher).Flush()
		}
		_, _ = fmt.Fprint(out, strings.Repeat("x", size))
	}
}

const site = "http://example.test"

func pinOf(size int) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Repeat("x", size))))
}

// get downloads, and checks that it gave "fetched", "cached" or a code.
func (w *world) get(r Request, want string) {
	w.t.Helper()
	fetched, err := w.Download(w.t.Context(), r)
	got := map[bool]string{false: "fetched", true: "cached"}[fetched.Cached]
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		got = coded.Code
	} else if err != nil {
		got = "an error with no code"
	}
	if got != want {
		w.t.Errorf("%+.100v gave %s, %v; want %s", r, got, err, want)
	}
}

// holds checks all that is on the disk.
func (w *world) holds(want string) {
	w.t.Helper()
	var names []string
	_ = fs.WalkDir(os.DirFS(w.dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		names = append(names, name)
		return nil
	})
	if got := strings.Join(names[1:], " "); got != want {
		w.t.Errorf("the vault holds %q, want %q", got, want)
	}
}

func TestPins(t *testing.T) {
	w := newWorld(t, Config{})
	w.get(Request{URL: site + "/3", Dest: "d/a", SHA256: pinOf(4)}, fault.Integrity)
	w.holds("files lock")
	w.get(Request{URL: site + "/3", Dest: "d/a", SHA256: strings.ToUpper(pinOf(3))}, "fetched")
	w.holds("files files/d files/d/a lock")
	w.get(Request{URL: site + "/3", Dest: "d/a", SHA256: pinOf(3)}, "cached")
	w.get(Request{URL: site + "/3", Dest: "d/a", SHA256: pinOf(4)}, fault.Integrity)
	w.get(Request{URL: site + "/3", Dest: "d/a"}, "cached") // the bad hash left it alone
	testenv.Check(t, os.WriteFile(filepath.Join(w.Files(), "d/a"), []byte("bad"), 0o644))
	w.get(Request{URL: site + "/3", Dest: "d/a", SHA256: pinOf(3)}, "fetched")
	if gone, err := w.Delete(t.Context(), "d/a"); !gone {
		t.Error(err)
	}
	w.holds("files lock")
}

func TestSizes(t *testing.T) {
	for _, query := range []string{"", "?unannounced"} {
		w := newWorld(t, Config{FileSize: 10, TotalSize: 25})
		w.get(Request{URL: site + "/11" + query, Dest: "a"}, fault.Limit)
		w.get(Request{URL: site + "/10" + query, Dest: "a"}, "fetched")
		w.get(Request{URL: site + "/10" + query, Dest: "b"}, "fetched")
		w.get(Request{URL: site + "/6" + query, Dest: "c"}, fault.Limit)
		w.get(Request{URL: site + "/9" + query, Dest: "b", SHA256: pinOf(9)}, "fetched") // what it replaces does not count
		w.get(Request{URL: site + "/6" + query, Dest: "c"}, "fetched")
		w.holds("files files/a files/b files/c lock")
	}
}

func TestConcurrentDownloadsShareOneFetchAndOneQuota(t *testing.T) {
	w := newWorld(t, Config{TotalSize: 35})
	for _, dest := range []func(int) string{func(int) string { return "same" }, strconv.Itoa} {
		var downloads sync.WaitGroup
		for i := range 8 {
			downloads.Go(func() { _, _ = w.Download(t.Context(), Request{URL: site + "/10", Dest: dest(i)}) })
		}
		downloads.Wait()
	}
	if kept, _ := os.ReadDir(w.Files()); len(kept) != 3 || w.consents.Load() != 9 {
		t.Errorf("%d files were kept after %d consents, want 3 and 9", len(kept), w.consents.Load())
	}
}

func TestAddressesAreVetted(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "localhost", "[::1]", "10.1.2.3", "[::ffff:10.1.2.3]", "169.254.7.7", "mirror.test", "0x7f000001"} {
		w := newWorld(t, Config{})
		w.get(Request{URL: "http://" + host + "/1", Dest: "a"}, fault.Denied)
		w.get(Request{URL: site + "/to?http://" + host + "/1", Dest: "a"}, fault.Denied)
		if n := w.dials.Load(); n != 1 {
			t.Errorf("%s: the fake dialer was called %d times, want once, for the redirect", host, n)
		}
	}
	w := newWorld(t, Config{}, "10.1.2.3:80")
	w.get(Request{URL: "http://mirror.test/1", Dest: "a"}, "fetched")
	w.get(Request{URL: site + "/to?http://mirror.test/1", Dest: "b"}, "fetched")
}

func TestRedirectKeepsTLS(t *testing.T) {
	from := []*http.Request{httptest.NewRequest(http.MethodGet, "https://example.test/", nil)}
	for target, allowed := range map[string]bool{"https://other.test/": true, "http://example.test/": false} {
		if err := checkRedirect(httptest.NewRequest(http.MethodGet, target, nil), from); (err == nil) != allowed {
			t.Errorf("%s gave %v", target, err)
		}
	}
}

func TestBadRequests(t *testing.T) {
	w := newWorld(t, Config{})
	w.get(Request{URL: site + "/1", Dest: "d/a"}, "fetched")
	testenv.Check(t, os.Symlink("..", filepath.Join(w.Files(), "up")))
	for _, dest := range []string{"", ".", "../a", "/a", "d/../../lock", "up/a", "d", "d/a/b", "a\nb", strings.Repeat("a/", 16) + "a"} {
		w.get(Request{URL: site + "/1", Dest: dest}, fault.Invalid)
	}
	for _, target := range []string{"", "file:///a", "example.test/1", "http://user@example.test/1", site + "/" + strings.Repeat("1", maxURL)} {
		w.get(Request{URL: target, Dest: "a"}, fault.Invalid)
	}
	w.get(Request{URL: site + "/1", Dest: "a", SHA256: "abc"}, fault.Invalid)
	if n := w.consents.Load(); n != 1 {
		t.Errorf("consent was asked %d times, want once", n)
	}
	for _, path := range []string{"/gone", "/loop", "/half"} {
		w.get(Request{URL: site + path, Dest: "e/a"}, fault.Failed)
	}
	w.holds("files files/d files/d/a files/up lock")
}

func TestConsentThatNeverComes(t *testing.T) {
	for _, consent := range []func(context.Context, Request) bool{
		func(context.Context, Request) bool { <-t.Context().Done(); return true },
		func(ctx context.Context, _ Request) bool { <-ctx.Done(); return true },
		func(context.Context, Request) bool { panic("broken") },
	} {
		w := newWorld(t, Config{Consent: consent, ConsentTime: 20 * time.Millisecond})
		w.get(Request{URL: site + "/1", Dest: "a"}, fault.Denied)
		if w.dials.Load() > 0 {
			t.Error("it was fetched all the same")
		}
	}
}

func TestUnfinishedDownloadLeavesNothing(t *testing.T) {
	w := newWorld(t, Config{})
	reopen := func() {
		_, err := Open(filepath.Dir(w.dir), "p", Config{})
		testenv.Check(t, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := w.Download(ctx, Request{URL: site + "/half?wait", Dest: "d/a"})
		ended <- err
	}()
	<-w.halfway
	reopen()
	w.holds("files lock partial") // nothing for the plugin to see, and not swept while it is alive
	cancel()
	if <-ended == nil {
		t.Error("half a file was taken")
	}
	w.holds("files lock")

	testenv.Check(t, os.WriteFile(filepath.Join(w.dir, partialName), []byte("as a crash leaves it"), 0o644))
	reopen()
	w.holds("files lock")
}
