package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestBrowserFlags(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "chromium")
	site := func(title string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, "<title>%s</title>", title)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	byOrigin, byRule, denied, unlisted := site("origin"), site("rule"), site("denied"), site("unlisted")
	images := t.TempDir()
	must(t, os.WriteFile(filepath.Join(images, "1.png"), []byte("older"), 0o644))

	cmd := exec.CommandContext(t.Context(), "hutch", "script", "--browser", "--images", images,
		"--origin", byOrigin, "--allow-net", byRule, "--origin", denied, "--deny-net", denied,
		"--context", fmt.Sprintf("[%q, %q, %q, %q]", byOrigin, byRule, denied, unlisted), "-e", `
		const seen = [];
		for (const url of context) seen.push(await browser.act({kind: "navigate", url}).then((page) => page.title, (e) => (console.log(e.message), e.code)));
		await browser.screenshot();
		return seen.join()`)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if out, err := cmd.Output(); err != nil || string(out) != `"origin,rule,origin_refused,origin_refused"`+"\n" {
		t.Fatalf("got %s, %v, %s", out, err, &stderr)
	}
	if !strings.Contains(stderr.String(), "allow it with --origin "+unlisted) {
		t.Errorf("stderr names no cure: %q", &stderr)
	}
	name := filepath.Join(images, "2.png")
	if data, _ := os.ReadFile(name); !bytes.HasPrefix(data, []byte("\x89PNG")) || !strings.Contains(stderr.String(), name) {
		t.Errorf("the screenshot is %.8q, and stderr is %q", data, &stderr)
	}
}

func TestBrowserErrorsNameFlags(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "hutch", "script", "--browser", "--chromium", "/bin/false", "-e", "await browser.currentTarget()")
	if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "name another with --chromium PATH") {
		t.Errorf("got %q", out)
	}
}

func TestBrowserFlagsThatAreRefused(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--origin https://example.com":                           "add --browser",
		"--browser --chromium /no/such/program":                  "/no/such/program",
		"--browser --origin file:///tmp":                         "the browser's origins",
		"--browser --chromium /bin/sh --images /dev/null/images": "--images",
	} {
		cmd := exec.CommandContext(t.Context(), "hutch", append([]string{"script", "-e", "return 1"}, strings.Fields(flags)...)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 125 || !strings.Contains(string(out), want) {
			t.Errorf("%s: status %d, %q", flags, cmd.ProcessState.ExitCode(), out)
		}
	}
}
