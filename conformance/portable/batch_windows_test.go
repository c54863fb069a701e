package portable

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestBatchFileGetsItsArgumentsAsText(t *testing.T) {
	top, r := t.TempDir(), newRunner(t, policy.Default())
	args := []string{"two words", "", "plain", "k=v;a,b", "(x)", `C:\my dir\`, "it's *?"}
	// The first passes them all on, as npm.cmd does. The others show where cmd.exe takes each to end.
	const each = `"%~1" "%~2" "%~3" "%~4" "%~5" "%~6" "%~7"`
	for name, passed := range map[string]string{"my tools/run it.cmd": "%*", "my tools/each.bat": each, "R&D/a.cmd": each} {
		guesttest.Write(t, top, name, `@"`+self+`" guest args `+passed+"\r\n@exit /b 7\r\n")
		res, err := r.Command(t.Context(), filepath.Join(top, name), args...).Run()
		var got []string
		if _ = json.Unmarshal([]byte(res.Stdout), &got); !slices.Equal(got, args) || res.ExitCode != 7 {
			t.Errorf("%s gave status %d, %v\n%s%s", name, res.ExitCode, err, res.Stdout, res.Stderr)
		}
	}
}

func TestBatchFileIsRefusedWhatCmdWouldActOn(t *testing.T) {
	top, r := guesttest.Tree(t, map[string]string{"my tools/run.bat": "@echo ran>\"%~dp0ran\"\r\n"}), newRunner(t, policy.Default())
	ran := func(arg string) (bool, error) {
		_, err := r.Command(t.Context(), filepath.Join(top, "my tools", "run.bat"), arg).Run()
		return os.Remove(filepath.Join(top, "my tools", "ran")) == nil, err
	}
	if did, err := ran("a b"); !did {
		t.Fatalf("the control did not run: %v", err)
	}
	for _, arg := range []string{"a&b", "a | b", "a^b", "%OS%", "!OS!", `a"b`, "a>b", "a<b", "a\nb"} {
		if did, err := ran(arg); did || err == nil || !strings.Contains(err.Error(), "cmd.exe would act on") {
			t.Errorf("%q: it ran (%v), with %v", arg, did, err)
		}
	}
}
