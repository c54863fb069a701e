package conformance

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

// A stage has what the cases of one runner name in angle brackets:
//
//	<dir>             an empty folder of the case's own
//	<name>            a name of the case's own for a draft or an image, since all runners share one store
//	<server>, <other> the addresses of two web servers, which are registries too, and <port> that of the first
//	<busybox>         an image, as a file from docker save
//	<probe>           the folder of a plugin
//	<hutch>           the binary
//	<hutchd>, <token> the URL of a hutchd, which starts when it is first named, and its token
type stage struct {
	words  *regexp.Regexp
	server string
	other  string
	probe  string
	hutchd *hutchd
}

func newStage(t *testing.T) *stage {
	s := &stage{
		words:  regexp.MustCompile(`<(dir|name|busybox|server|other|port|probe|hutch|hutchd|token)>`),
		server: serve(t),
		other:  serve(t),
		probe:  readableDir(t),
		hutchd: &hutchd{data: readableDir(t), token: rand.Text()},
	}
	testenv.Check(t, os.CopyFS(s.probe, os.DirFS("testdata/plugins/probe")))
	t.Cleanup(func() { s.hutchd.stop(t) })
	return s
}

func (s *stage) expand(t *testing.T, dir, text string) string {
	return s.words.ReplaceAllStringFunc(text, func(word string) string {
		switch word {
		case "<hutch>":
			return testenv.Binary(t, "hutch")
		case "<name>":
			return filepath.Base(dir)
		case "<busybox>":
			return testimage.Busybox(t).With(t, testimage.OwnLibraries(t)...).Save(t, "localhost/busybox:1")
		case "<hutchd>":
			return s.hutchd.url(t)
		}
		_, port, _ := strings.Cut(s.server, ":")
		return map[string]string{
			"<dir>": dir, "<server>": s.server, "<other>": s.other, "<port>": port, "<probe>": s.probe, "<token>": s.hutchd.token,
		}[word]
	})
}

// serve starts a web server, and gives its address.
func serve(t *testing.T) string {
	routes := http.NewServeMux()
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer open-sesame-1234" {
			_, _ = io.WriteString(w, "friend")
		} else {
			_, _ = io.WriteString(w, "stranger")
		}
	})
	routes.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><title>A page</title>Hello")
	})
	routes.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return calculator() }, nil))
	serveImages(t, routes)
	server := httptest.NewServer(routes)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.Listener.Addr().String()
}

func calculator() *mcp.Server {
	type numbers = map[string]float64
	add := func(_ context.Context, _ *mcp.CallToolRequest, in numbers) (*mcp.CallToolResult, numbers, error) {
		return nil, numbers{"sum": in["a"] + in["b"]}, nil
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "calc", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "add", Description: "Adds two numbers.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, add)
	mcp.AddTool(server, &mcp.Tool{Name: "wipe"}, add)
	return server
}

type hutchd struct {
	data, token string
	address     string
	process     *exec.Cmd
}

func (h *hutchd) url(t *testing.T) string {
	if h.process == nil {
		log := bufio.NewScanner(h.start(t, "127.0.0.1:0"))
		for said := ""; h.address == ""; said += log.Text() {
			if !log.Scan() {
				t.Fatal("hutchd has ended: ", said)
			}
			_, rest, _ := strings.Cut(log.Text(), `"msg":"listening","url":"http://`)
			h.address, _, _ = strings.Cut(rest, `"`)
		}
		go discard(log)
	}
	return "http://" + h.address
}

func (h *hutchd) start(t *testing.T, address string) (log io.Reader) {
	process := exec.Command(testenv.Binary(t, "hutchd"), "--listen="+address, "--data="+h.data)
	process.Env = []string{"PATH=" + os.Getenv("PATH"), "HUTCH_TOKEN=" + h.token}
	log = must(process.StderrPipe())
	testenv.Check(t, process.Start())
	h.process = process
	return log
}

// restart returns before the new server listens.
func (h *hutchd) restart(t *testing.T) {
	h.kill()
	go discard(bufio.NewScanner(h.start(t, h.address)))
}

func (h *hutchd) kill() { _, _ = h.process.Process.Kill(), h.process.Wait() }

// stop removes the machines first, since they would outlive the server.
func (h *hutchd) stop(t *testing.T) {
	if h.process == nil {
		return
	}
	defer h.kill()
	client := api.Client{URL: "http://" + h.address, Token: h.token}
	testenv.Eventually(t, "the machines to go", func() bool {
		running, _ := client.Machines(context.Background(), "running", "")
		for _, machine := range running.Items {
			_ = client.DeleteMachine(context.Background(), machine.ID)
		}
		return len(must(filepath.Glob(h.data+"/local/*/machines/*"))) == 0
	})
}

func discard(log *bufio.Scanner) {
	for log.Scan() {
	}
}
