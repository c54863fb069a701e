package hint

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// byRefusals explains a failure whose words are unknown, by what the broker has seen.
func (f Failure) byRefusals() Hint {
	if f.Refusals.SystemV {
		return Hint{plan.Privilege, "System V IPC", "without namespaces the sandbox has no System V shared memory, semaphores or queues; see `hutch doctor`", ""}
	}
	return f.sharedTemp("cannot create", f.Refusals.Temp)
}

// refused explains the one answer that a sandbox without namespaces has, both for what is outside it and
// for what is read-only.
func (f Failure) refused(line, word string) Hint {
	name := join(f.Dir, word)
	m := f.Shape.At(name)
	switch {
	case plan.Within(name, "/dev/shm") && m.Kind == plan.None:
		return Hint{plan.Filesystem, "/dev/shm", "without namespaces the sandbox's own /dev/shm holds only plain files; the host's is shared with its other programs", "--write /dev/shm"}
	case plan.Within(name, "/proc") && !f.Shape.ShowsProc:
		return Hint{plan.Filesystem, name, "without namespaces /proc is closed but for the command's own processes, since it shows the host's", "--read /proc"}
	case m.Kind == plan.Hide:
		return f.hidden(word)
	case m.Kind == plan.Write:
		return f.pinned(word)
	case f.Shape.Shows(name) && !filepath.IsAbs(word) && !says(line, writing):
		return Hint{} // any word of a message would pass for a name in the directory
	case f.Shape.Shows(name):
		return f.readOnly(word)
	}
	if h := f.sharedTemp(line, word); h.Layer != "" {
		return h
	}
	if h := f.missing(word); h.Layer != "" || !filepath.IsAbs(word) || plan.Within(name, f.Dir) {
		return h
	}
	return f.readOnly(word)
}

// sharedTemp explains a program that makes a file in /tmp, whatever $TMPDIR says.
func (f Failure) sharedTemp(line, word string) Hint {
	for _, dir := range []string{"/tmp", "/var/tmp"} {
		name := filepath.Clean(word)
		own := strings.Contains(name, "/hutch-scratch-") || plan.Within(name, f.CallerDir) && f.CallerDir != "/" && f.CallerDir != dir
		info, err := os.Lstat(name)
		reads := anyPath && err == nil && info.Mode()&0o002 == 0 && !says(line, writing) // what anyone may write to is there for that
		if plan.Within(name, dir) && !own && !reads {
			reason := "without namespaces " + dir + " is the host's, with other programs' files and sockets; have the program use $TMPDIR if it can"
			return Hint{plan.Filesystem, dir, reason, "--write " + dir}
		}
	}
	return Hint{}
}
