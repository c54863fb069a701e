package merged

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

const layers = `echo host > secret; mkdir -p low/both low/opaque low/replaced low/gone high/both high/opaque
echo low | tee low/both/a low/both/b low/both/c low/opaque/a low/replaced/a low/gone/a > /dev/null
echo high | tee high/both/b high/opaque/b high/replaced > /dev/null
cd high; mkfifo fifo; ln -s /both absolute; ln -s ../../../both/a both/up; ln -s loop loop
ln -s ../secret relative-escape; ln -s "$OLDPWD/secret" absolute-escape; ln -s "$OLDPWD" outside`

func stack(t testing.TB) *Tree {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Check(t, err)
	build := exec.Command("sh", "-ec", layers)
	build.Dir = dir
	testenv.Output(t, build)
	high, err := os.Open(dir + "/high")
	testenv.Check(t, err)
	opaque, err := os.Open(dir + "/high/opaque")
	testenv.Check(t, err, layer.MakeOpaque(int(opaque.Fd())), layer.MakeWhiteout(int(high.Fd()), "gone"), layer.MakeWhiteout(int(high.Fd()), "both/c"))
	testenv.Check(t, high.Close(), opaque.Close())
	return New(dir+"/low", dir+"/high")
}

func TestTreeIsAsOverlayfsShowsIt(t *testing.T) {
	tree := stack(t)
	for name, want := range map[string]string{
		"/both/a": "low", "/both/b": "high", "/opaque/b": "high", "/replaced": "high", "/absolute/a": "low", "/both/up": "low", "/absolute/../replaced": "high",
		"/both/c": "", "/opaque/a": "", "/replaced/a": "", "/gone/a": "", "/fifo": "", "/loop": "", "/both": "",
		"/relative-escape": "", "/absolute-escape": "", "/outside/secret": "", "/../secret": "",
	} {
		if got, ok := tree.Resolve(name).Read(16); strings.TrimSpace(got) != want || ok != (want != "") {
			t.Errorf("%s holds %q (%v), want %q", name, got, ok, want)
		}
	}
	if names, _ := tree.List(tree.At("/both"), 8); strings.Join(names, " ") != "a b up" {
		t.Errorf("/both lists %q", names)
	}
	if _, ok := tree.List(tree.At("/both"), 2); ok {
		t.Error("a list passed its limit")
	}
	if _, ok := tree.At("/both/a").Read(2); ok {
		t.Error("a file passed its limit")
	}
	if tree.At("/absolute/a").Exists() {
		t.Error("At followed a link")
	}
}

func FuzzResolveStaysInTheTree(f *testing.F) {
	tree := stack(f)
	f.Add("/outside/../secret")
	f.Add("both//up/.")
	f.Fuzz(func(t *testing.T, name string) {
		if text, _ := tree.Resolve(name).Read(16); strings.Contains(text, "host") {
			t.Errorf("%q led out of the layers", name)
		}
	})
}
