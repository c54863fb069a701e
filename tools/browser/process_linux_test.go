package browser

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// remains reports whether a browser's directory, or a process that names it, is still there.
func remains(dir string) bool {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	_, err := os.Stat(dir)
	return err == nil || slices.ContainsFunc(commands, func(name string) bool {
		command, _ := os.ReadFile(name)
		return bytes.Contains(command, []byte(dir))
	})
}

func TestLifetime(t *testing.T) {
	d := driver{t, newBrowser(t)}
	d.refused("act", navigate("https://example.com"), codeOrigin, "Config.Origins: https://example.com")
	if d.b.live != nil {
		t.Fatal("Chromium was started before it was needed")
	}
	d.call("currentTarget", nil)
	first := d.b.live
	testenv.Check(t, first.process.chromium.Process.Kill())
	<-first.conn.done
	d.refused("getScreenTree", nil, codeUnavailable, "navigate again")
	d.call("getScreenTree", nil)
	second := d.b.live
	if !remains(second.process.dir) {
		t.Fatal("a running browser is not seen")
	}
	testenv.Check(t, d.b.Close())
	testenv.Eventually(t, "the end of both browsers", func() bool { return !remains(first.process.dir) && !remains(second.process.dir) })
	d.refused("currentTarget", nil, codeUnavailable, "closed")
}

func TestKilledHost(t *testing.T) {
	const role = "HUTCH_TEST_BROWSER_HOST"
	if os.Getenv(role) != "" {
		driver{t, newBrowser(t)}.awaitKill()
		return
	}
	testenv.Program(t, "chromium")
	dir := killedHost(t, role+"=1")
	testenv.Eventually(t, "the end of the browser", func() bool { return !remains(dir) })
}

// awaitKill is the part of the host that killedHost starts.
func (d driver) awaitKill() {
	d.call("currentTarget", nil)
	fmt.Println(d.b.live.process.dir)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// killedHost runs this test again with one more variable, kills it once it has a browser, and gives that one's directory.
func killedHost(t *testing.T, variable string) string {
	host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), variable)
	_, _ = host.StdinPipe()
	out, _ := host.StdoutPipe()
	testenv.Check(t, host.Start())
	dir, _ := bufio.NewReader(out).ReadString('\n')
	dir = strings.TrimSpace(dir)
	seen := filepath.IsAbs(dir) && remains(dir)
	_ = host.Process.Kill()
	_ = host.Wait()
	if !seen {
		t.Fatalf("the host said %q", dir)
	}
	return dir
}

func TestBadProgram(t *testing.T) {
	if _, err := New(Config{Chromium: "/no/such/chromium"}); err == nil || !strings.Contains(err.Error(), "/no/such/chromium") {
		t.Errorf("a missing program: %v", err)
	}
	b, err := New(Config{Chromium: testenv.Program(t, "false")})
	testenv.Check(t, err)
	driver{t, b}.refused("currentTarget", nil, codeUnavailable, "Config.Chromium: PATH")
}

func TestSandboxIsOffOnlyForRoot(t *testing.T) {
	for _, root := range []bool{false, true} {
		if off := slices.Contains(arguments("p", "a", "b", root), "--no-sandbox"); off != root {
			t.Errorf("root: %v; --no-sandbox: %v", root, off)
		}
	}
}

func TestOversizedMessage(t *testing.T) {
	for text, fits := range map[string]bool{strings.Repeat("short\x00", 9999): true, strings.Repeat("x", 9999): false} {
		if _, err := io.ReadAll(&boundedReader{ReadCloser: io.NopCloser(strings.NewReader(text)), limit: 8}); (err == nil) != fits {
			t.Errorf("%.12q: %v", text, err)
		}
	}
}
