//go:build unix

package guest_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// fetchServers starts what one script fetches from, and gives the script's
// context: the URLs of two origins, and of one whose certificate nobody trusts.
func fetchServers(t testing.TB) string {
	mux := http.NewServeMux()
	serveEchoes(mux)
	serveBodies(mux)
	serveWaits(mux)
	main, other, untrusted := httptest.NewServer(mux), httptest.NewServer(mux), httptest.NewUnstartedServer(mux)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	for _, server := range []*httptest.Server{main, other, untrusted} {
		t.Cleanup(server.Close)
	}
	return fmt.Sprintf(`{"url": %q, "other": %q, "untrusted": %q}`, main.URL, other.URL, untrusted.URL)
}

func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.PathValue(name))
	return n
}

// serveEchoes adds the routes that tell a script what it sent, or redirect it.
func serveEchoes(mux *http.ServeMux) {
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		headers := map[string]string{}
		for name, values := range r.Header {
			headers[strings.ToLower(name)] = strings.Join(values, "|")
		}
		w.Header()["X-Latin"] = r.Header["X-Latin"]
		_ = json.NewEncoder(w).Encode(map[string]any{
			"method": r.Method, "target": r.RequestURI, "headers": headers, "body": string(body), "peer": r.RemoteAddr,
		})
	})
	mux.HandleFunc("/count", func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		_, _ = fmt.Fprint(w, n)
	})
	mux.HandleFunc("/form", func(w http.ResponseWriter, r *http.Request) {
		file, head, err := r.FormFile("file")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		content, _ := io.ReadAll(file)
		_, _ = fmt.Fprintf(w, "%q %s %s %x", r.Form["field"], head.Filename, head.Header.Get("Content-Type"), content)
	})
	mux.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Location"] = r.URL.Query()["to"]
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		w.Header()["X-Many"] = []string{"1", "2"}
		w.WriteHeader(number(r, "code"))
		_, _ = io.WriteString(w, "said")
	})
	mux.HandleFunc("/loop", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/loop", http.StatusFound) })
}

// serveBodies adds the routes whose bodies are coded, long or broken.
func serveBodies(mux *http.ServeMux) {
	mux.HandleFunc("/coded/{as}", func(w http.ResponseWriter, r *http.Request) {
		var coder io.WriteCloser
		w.Header().Set("Content-Encoding", "deflate")
		switch r.PathValue("as") {
		case "gzip":
			w.Header().Set("Content-Encoding", "gzip")
			coder = gzip.NewWriter(w)
		case "zlib":
			coder = zlib.NewWriter(w)
		default:
			coder, _ = flate.NewWriter(w, flate.BestSpeed)
		}
		_, _ = io.WriteString(coder, strings.Repeat("é", 100_000))
		_ = coder.Close()
	})
	mux.HandleFunc("/mislabelled/{as}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.PathValue("as"))
		_, _ = io.WriteString(w, "this is plain text")
	})
	mebibyte := bytes.Repeat([]byte("x"), 1<<20)
	mux.HandleFunc("/mebibytes/{n}", func(w http.ResponseWriter, r *http.Request) {
		for range number(r, "n") {
			if _, err := w.Write(mebibyte); err != nil {
				return
			}
		}
	})
	mux.HandleFunc("/hangup", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
}

// serveWaits adds the routes that answer only once something else has happened.
func serveWaits(mux *http.ServeMux) {
	released, dropped, gathered := make(chan struct{}), make(chan struct{}), make(chan struct{})
	drop := sync.OnceFunc(func() { close(dropped) })
	await := func(r *http.Request, event chan struct{}) {
		select {
		case <-event:
		case <-r.Context().Done():
			drop()
		}
	}
	mux.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { await(r, nil) })
	mux.HandleFunc("/held", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "first")
		w.(http.Flusher).Flush()
		await(r, released)
		if r.URL.Query().Has("break") {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, "second")
	})
	mux.HandleFunc("/release", func(http.ResponseWriter, *http.Request) { close(released) })
	mux.HandleFunc("/dropped", func(_ http.ResponseWriter, r *http.Request) { await(r, dropped) })
	var arrived atomic.Int32
	mux.HandleFunc("/gather/{n}", func(w http.ResponseWriter, r *http.Request) {
		if int(arrived.Add(1)) == number(r, "n") {
			close(gathered)
		}
		await(r, gathered)
		_, _ = io.WriteString(w, r.URL.RawQuery)
	})
}
