package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/datadir"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// serving gives a server that meets each try with the next of tries, and any further one with the last.
func serving(t *testing.T, tries ...http.HandlerFunc) Server {
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tries[min(int(count.Add(1)), len(tries))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return At(server.URL)
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestOnlyAGivenTokenGoesToAGivenURL(t *testing.T) {
	data := t.TempDir()
	t.Setenv("HUTCH_DATA", data)
	testenv.Check(t, os.WriteFile(filepath.Join(data, datadir.URLFile), []byte("http://127.0.0.1:1\n"), 0o600),
		os.WriteFile(filepath.Join(data, datadir.TokenFile), []byte("stored\n"), 0o600))
	for _, c := range []struct{ url, token, envURL, envToken, want string }{
		{want: "http://127.0.0.1:1 stored"},
		{envURL: "localhost:1/", want: "http://localhost:1 stored"},
		{envURL: "a.example", want: "http://a.example "},
		{envURL: "a.example", envToken: "env", want: "http://a.example env"},
		{token: "given", envToken: "env", want: "http://127.0.0.1:1 given"},
		{url: "https://b.example", envURL: "a.example", envToken: "env", want: "https://b.example "},
		{url: "http://127.0.0.1:1", want: "http://127.0.0.1:1 "},
		{url: "b.example", token: "given", envToken: "env", want: "http://b.example given"},
		{url: " ", envToken: "env"},
		{url: "ftp://b.example"},
		{token: "two\nlines"},
	} {
		t.Setenv("HUTCH_URL", c.envURL)
		t.Setenv("HUTCH_TOKEN", c.envToken)
		s := At(c.url)
		s.Token = c.token
		if got, err := s.Locate(); c.want == "" && !errors.As(err, new(SettingError)) || c.want != "" && (err != nil || got.URL+" "+got.Token != c.want) {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestARepeatedJobKeepsItsID(t *testing.T) {
	ids := make(chan string, 100)
	s := serving(t, func(w http.ResponseWriter, r *http.Request) {
		var request api.ExecRequest
		_ = json.NewDecoder(r.Body).Decode(&request)
		if ids <- request.ID; len(ids) != 2 {
			hangUp(w, r)
		}
		_, _ = io.WriteString(w, "{}")
	})
	request := api.ExecRequest{Command: []string{"true"}}
	_, err := s.Submit(t.Context(), request)
	if first, second := <-ids, <-ids; err != nil || first == "" || first != second {
		t.Errorf("got %q, %q and %v", first, second, err)
	}
	s.Patience = time.Nanosecond
	_, err = s.Submit(t.Context(), request)
	if id := <-ids; !errors.As(err, new(UnreachableError)) || !strings.Contains(err.Error(), id) {
		t.Errorf("got %v, want the id %s in it", err, id)
	}
}

func TestADeleteWhoseAnswerWasLostSucceeds(t *testing.T) {
	s := serving(t, hangUp, http.NotFound)
	testenv.Check(t, s.Delete(t.Context(), "j"))
	if err := s.Delete(t.Context(), "j"); !refusedWith(err, http.StatusNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestAnUnnamedMachineGoesWithItsCanceledRequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	deleted := make(chan string, 1)
	s := serving(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodGet:
			cancel()
		case http.MethodDelete:
			deleted <- r.URL.Path
		}
		_, _ = io.WriteString(w, `{"state": "pending"}`)
	})
	if _, err := s.CreateMachine(ctx, api.MachineRequest{}); !errors.Is(err, context.Canceled) || len(deleted) != 1 {
		t.Errorf("got %v and %d deletions", err, len(deleted))
	}
}

type zeros struct{}

func (zeros) Read(data []byte) (int, error) {
	clear(data)
	return len(data), nil
}

func TestAnUploadIsWholeOrFails(t *testing.T) {
	stored := make(chan []byte, 9)
	store := func(w http.ResponseWriter, r *http.Request) {
		if data, err := io.ReadAll(r.Body); err == nil {
			stored <- data
		}
		w.WriteHeader(http.StatusNoContent)
	}
	cutAfter := func(size int64) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.CopyN(io.Discard, r.Body, size)
			hangUp(w, r)
		}
	}
	text := strings.Repeat("0123456", 100_000)
	testenv.Check(t, serving(t, cutAfter(100_000), store).Upload(t.Context(), "m", "f", strings.NewReader(text)))
	if got := <-stored; string(got) != text {
		t.Errorf("got %d other bytes", len(got))
	}
	err := serving(t, cutAfter(maxReplay+1), store).Upload(t.Context(), "m", "f", io.LimitReader(zeros{}, 2*maxReplay))
	if !errors.As(err, new(UnreachableError)) || !strings.Contains(err.Error(), "repeat the upload") {
		t.Errorf("got %v", err)
	}
	broken := errors.New("broken")
	if err := serving(t, store).Upload(t.Context(), "m", "f", io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken))); err != broken {
		t.Errorf("got %v", err)
	}
	if len(stored) > 0 {
		t.Error("a part was stored")
	}
}

func TestADownloadGoesOnOnlyWithTheSameFile(t *testing.T) {
	send := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			start, cut := strings.CutSuffix(text, "|")
			_, _ = io.WriteString(w, start)
			if w.(http.Flusher).Flush(); cut {
				hangUp(w, r)
			}
		}
	}
	for second, want := range map[string]string{"abcdef": "abcdef", "aXcdef": "has changed", "ab": "has changed", "abc|": "keeps breaking"} {
		var got bytes.Buffer
		err := serving(t, send("abc|"), send(second)).Download(t.Context(), "m", "f", &got)
		if err == nil && got.String() != want || err != nil && (got.String() != "abc" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v", second, &got, err)
		}
	}
}
