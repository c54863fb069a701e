//go:build linux

package e2b

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"connectrpc.com/connect"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// filesHost counts in the account of a request's context.
type filesHost struct{ Host }

func (filesHost) Take(ctx context.Context, bytes int64) error   { return budget.Of(ctx).Take(ctx, bytes) }
func (filesHost) Streaming(ctx context.Context) context.Context { return ctx }

// visitFiles gives the context of a visit to an agent in this process, whose home is a new directory.
func visitFiles(t *testing.T) (context.Context, *Handler, *visit) {
	t.Parallel()
	secret, v := rand.Text(), &visit{home: t.TempDir()}
	key, _ := wire.ParseKey(secret)
	server, err := agent.New(agent.Config{Key: key, Dir: v.home, Spool: t.TempDir(), Interactive: true})
	testenv.Check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(t.Context(), listener) })
	t.Cleanup(serving.Wait)
	v.agent, _ = client.New(secret, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	})
	return context.WithValue(t.Context(), visitKey{}, v), &Handler{Host: filesHost{}, confirm: func(context.Context, store.Sandbox) error { return nil }}, v
}

// uploadOf gives a request with a part for each name, which is its content too.
func uploadOf(ctx context.Context, target string, names ...string) *http.Request {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, name := range names {
		part, _ := form.CreateFormFile("file", name)
		_, _ = io.WriteString(part, name)
	}
	_ = form.Close()
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, target, &body)
	r.Header.Set("Content-Type", form.FormDataContentType())
	return r
}

func isBadRequest(err error) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Status == http.StatusBadRequest
}

func TestAnUploadsAddressOutranksItsFilenames(t *testing.T) {
	ctx, h, v := visitFiles(t)
	testenv.Check(t, h.upload(httptest.NewRecorder(), uploadOf(ctx, "/files", "a/1", "~/a/2")))
	if err := h.upload(httptest.NewRecorder(), uploadOf(ctx, "/files?path=a/signed", "a/other", "a/another")); !isBadRequest(err) {
		t.Errorf("a second file gave %v", err)
	}
	entries, _ := os.ReadDir(v.home + "/a")
	if text, _ := os.ReadFile(v.home + "/a/signed"); len(entries) != 3 || string(text) != "a/other" {
		t.Errorf("got %v, and %q", entries, text)
	}
}

func TestABrokenUploadWritesNothing(t *testing.T) {
	ctx, h, v := visitFiles(t)
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	testenv.Check(t, errorOfWrite(compressor.Write(make([]byte, 2*wire.MaxChunk))), compressor.Close())
	cutGzip := httptest.NewRequestWithContext(ctx, http.MethodPost, "/files?path=f", bytes.NewReader(packed.Bytes()[:packed.Len()-4]))
	cutGzip.Header = http.Header{"Content-Type": {"application/octet-stream"}, "Content-Encoding": {"gzip"}}
	cutForm := uploadOf(ctx, "/files", "f")
	cutForm.Body = io.NopCloser(io.LimitReader(cutForm.Body, cutForm.ContentLength-20))
	unprintable := uploadOf(ctx, "/files", "f")
	unprintable.Header.Set("X-Metadata-Key", "ü")
	for what, r := range map[string]*http.Request{
		"gzip that breaks off": cutGzip, "a form that breaks off": cutForm, "metadata that is not ASCII": unprintable,
		"no part": uploadOf(ctx, "/files"), "a huge header": uploadOf(ctx, "/files?path=f", strings.Repeat("x", 2*maxPartHeader)),
	} {
		err := h.upload(httptest.NewRecorder(), r)
		if left, _ := os.ReadDir(v.home); !isBadRequest(err) || len(left) > 0 {
			t.Errorf("%s gave %v, and left %v", what, err, left)
		}
	}
}

func errorOfWrite(_ int, err error) error { return err }

func TestADownloadNeverRenders(t *testing.T) {
	ctx, h, v := visitFiles(t)
	const page = "<html><script>1</script>"
	testenv.Check(t, os.WriteFile(v.home+"/page.html", []byte(page), 0o644))
	w := httptest.NewRecorder()
	testenv.Check(t, h.download(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/files?path=page.html", nil)))
	for name, want := range map[string]string{"Content-Type": "application/octet-stream", "Content-Disposition": "attachment;", "Content-Security-Policy": "sandbox;"} {
		if got := w.Header().Get(name); !strings.HasPrefix(got, want) || w.Body.String() != page {
			t.Errorf("%s is %q, for %q", name, got, w.Body)
		}
	}
}

// heldWriter records what a budget held at each write.
type heldWriter struct {
	*httptest.ResponseRecorder
	budget *budget.Budget
	held   []int64
}

func (w *heldWriter) Write(data []byte) (int, error) {
	w.held = append(w.held, w.budget.Held())
	return w.ResponseRecorder.Write(data)
}

func TestADownloadHoldsOneChunkOfTheBudget(t *testing.T) {
	ctx, h, v := visitFiles(t)
	testenv.Check(t, os.WriteFile(v.home+"/f", make([]byte, 2*wire.MaxChunk+1), 0o644))
	w := &heldWriter{ResponseRecorder: httptest.NewRecorder(), budget: budget.New(64 << 20)}
	ctx = context.WithValue(ctx, budget.Key{}, w.budget.Open())
	testenv.Check(t, h.download(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/files?path=f", nil)))
	if len(w.held) != 3 || slices.Min(w.held) != wire.MaxChunk || slices.Max(w.held) != wire.MaxChunk {
		t.Errorf("it held %v", w.held)
	}
}

func TestTheFileProceduresAnswerAsTheSDKsExpect(t *testing.T) {
	ctx, h, v := visitFiles(t)
	_, err := makeDir(ctx, v, &pathRequest{"d"})
	testenv.Check(t, err, os.Symlink("d", v.home+"/link"))
	if _, err := makeDir(ctx, v, &pathRequest{"~/d"}); connect.CodeOf(err) != connect.CodeAlreadyExists {
		t.Errorf("a second directory gave %v", err)
	}
	if _, err := removeFile(ctx, v, &pathRequest{"absent"}); err != nil {
		t.Errorf("removing nothing gave %v", err)
	}
	if _, err := removeFile(ctx, v, &pathRequest{}); !isBadRequest(err) {
		t.Errorf("an empty path gave %v", err)
	}
	list, err := h.listDir(ctx, v, &listDirRequest{})
	testenv.Check(t, err)
	if link := list.Entries[1]; link.Type != "FILE_TYPE_DIRECTORY" || !link.IsSymlink || link.SymlinkTarget != v.home+"/d" {
		t.Errorf("got %+v", link)
	}
}
