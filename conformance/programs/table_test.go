//go:build linux

package programs

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

type place string

const (
	outside place = "outside"
	inside  place = "inside"
)

// drafted says which rows work in a draft. Root takes one half and any other user the other, so that the two passes of
// CI try each row both ways.
var drafted = flag.String("drafted", "half", "which rows run under a draft that is then applied: all, half or none")

func TestStockPrograms(t *testing.T) {
	if os.Geteuid() == 65534 {
		testenv.Lacks(t, "a user other than nobody, who seems to own all of root's files inside")
	}
	report, _ := exec.Command(testenv.Binary(t, "hutch"), "doctor").CombinedOutput()
	bare := !bytes.Contains(report, []byte("mount namespace"))
	if bare && (os.Geteuid() == 0 || !bytes.Contains(report, []byte("a broker on the host"))) {
		testenv.Lacks(t, "namespaces, or else Landlock and an ordinary user:\n%s", report)
	}
	for i, r := range readRows(t) {
		if bare {
			r = r.withoutNamespaces()
		} else {
			r.drafted = *drafted == "all" || *drafted == "half" && (i%2 == 0) == (os.Geteuid() == 0)
		}
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			try(t, r, outside, inside, outside)
			if r.stateful && !testing.Short() {
				try(t, r, inside, outside)
			}
		})
	}
}

// A trial is a series of runs of a row's task, in one account.
type trial struct {
	*account
	cure string            // the flags that a hint gave
	made map[string][]byte // by the first run
}

func try(t *testing.T, r *row, places ...place) {
	tr := trial{account: newAccount(t, r), made: map[string][]byte{}}
	for i, where := range places {
		err := tr.run(i+1, where)
		if err != nil && i == 0 && where == outside {
			testenv.Lacks(t, "a %s that does the task without a sandbox: %v", r.program, err)
		}
		if r.failsWith != "" && where == inside {
			if err == nil || !strings.Contains(strings.Join(ownLines.FindAllString(err.Error(), -1), ""), r.failsWith) {
				t.Fatalf("want a failure with a hint that says %q, got %v", r.failsWith, err)
			}
			return
		}
		if err != nil {
			t.Fatalf("run %d of %v: %v", i+1, places, err)
		}
	}
	if r.hint != "" && tr.cure == "" {
		t.Fatalf("in %v the task needed no %s: remove the row's hint", places, r.hint)
	}
}

// ownLines matches hutch's words, which are no part of a program's output. A draft's summary may follow an unfinished line.
var ownLines = regexp.MustCompile(`(?m)(^hutch: |hutch: draft row: ).*\n`)

// run does the task once, and checks what it printed and made.
func (tr *trial) run(n int, where place) error {
	for _, name := range tr.row.makes {
		testenv.Check(tr.t, os.RemoveAll(filepath.Join(tr.project, name)))
	}
	var printed, stderr string
	for _, s := range tr.row.steps {
		var got outcome
		if where == outside || s.alwaysOutside {
			got = tr.outside(n, s.line)
		} else {
			got = tr.followingHints(n, s.line)
		}
		if got.err != nil {
			return fmt.Errorf("%v", got)
		}
		printed, stderr = printed+got.output, stderr+got.stderr
	}
	got := ownLines.ReplaceAllString(printed, "")
	for _, pattern := range tr.row.ignore {
		got = pattern.ReplaceAllString(got, "")
	}
	got = strings.ReplaceAll(got, tr.project, "$PWD")
	want := strings.ReplaceAll(tr.row.want, "$N", strconv.Itoa(n))
	if got != want {
		return fmt.Errorf("got\n%s\nwant\n%s\nof this output:\n%s%s", got, want, printed, stderr)
	}
	return tr.compareFiles()
}

func (tr *trial) compareFiles() error {
	for _, name := range tr.row.makes {
		content, err := os.ReadFile(filepath.Join(tr.project, name))
		if err != nil {
			return err
		}
		if first, ok := tr.made[name]; ok && !bytes.Equal(content, first) {
			return fmt.Errorf("%s differs from the first run's", name)
		}
		tr.made[name] = content
	}
	return nil
}

// followingHints runs a command inside. If the row expects its failure, it runs once more as hutch advised.
func (tr *trial) followingHints(n int, line string) outcome {
	got := tr.inside(n, tr.cure, line)
	if got.err == nil || tr.row.hint == "" || tr.cure != "" {
		return got
	}
	tr.cure = advice(got.output + got.stderr)
	if !slices.Contains(strings.Fields(tr.cure), tr.row.hint) {
		got.err = fmt.Errorf("%w, and it ends with no hint to add %s", got.err, tr.row.hint)
		return got
	}
	return tr.inside(n, tr.cure, line)
}

var (
	lastOwnLines = regexp.MustCompile(`(?m)(^hutch: .*\n)+\z`)
	addedFlags   = regexp.MustCompile(`; add (--.*)`)
)

// advice gives the flags that hutch's last lines say to add.
func advice(output string) string {
	var flags []string
	for _, match := range addedFlags.FindAllStringSubmatch(lastOwnLines.FindString(output), -1) {
		flags = append(flags, match[1])
	}
	return strings.Join(flags, " ")
}
