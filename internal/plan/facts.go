// Package plan decides what a sandbox looks like. [Make] is a pure function from a policy, the facts
// about the paths that it names, and what the host can do, to a [Plan] or a [Refusal].
package plan

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/advice"
)

// The four layers of a report.
const (
	Resources  = "resources"
	Filesystem = "filesystem"
	Network    = "network"
	Privilege  = "privilege"
)

// Path is a file on the host, by its real name.
type Path struct {
	Name     string
	From     string // the real name, if the guest sees the file under another Name
	Type     Type
	UID, GID int
	Public   bool      // anyone may read it
	Enclosed bool      // a directory above it is closed to other users than its owner and group
	ID       [2]uint64 // device and inode, so that a plan differs when the file was replaced
	Via      []Link    // the symbolic links that led here from the name that was asked for
}

// Source gives the file's name on the host.
func (p Path) Source() string { return cmp.Or(p.From, p.Name) }

// Type is a kind of file.
type Type uint8

// The types that a plan tells apart.
const (
	File Type = iota
	Dir
	Socket
	Device
)

// Link is a symbolic link. Every directory above Name is a real one.
type Link struct{ Name, Target string }

// Install is the part of a program's installation that it needs to run.
type Install struct {
	Root  string
	Parts []Path
}

// Facts are what package survey found on disk.
type Facts struct {
	System           []Path
	Installs         []Install
	Links            []Link // on the way to the command
	Read, Write      []Path
	Hide             []Path
	Guards           []Path   // git's hooks and configuration
	GitDirs          []string // the repositories' own directories, apart from those of linked work trees
	Sockets          []Path   // that host processes are bound to
	OptIn            []Path   // parts of System that are shown only if something in them is granted
	GitConfig        string   // the guest's /etc/gitconfig
	Files            []Text   // of a language runtime's own
	ReadOnly, NoExec bool     // as a language runtime asks; see [Shape]
	Embedded         bool     // the same
	Asks             bool     // a hook may allow connections that the policy's rules do not
	Home             string   // the caller's
	Notes            []advice.Remark
}

// Host is what this machine can do. It starts out hopeful, and each Lacks field is set to the cause
// when an attempt fails.
type Host struct {
	UID, GID int // the caller's
	Landlock int // the ABI version, or 0
	Cgroup   int // the version, or 0

	LacksCgroup     string
	LacksNamespaces string
	LacksFilter     string // traffic cannot be redirected to the host
	LacksSeccomp    string
	LacksDrop       string            // root cannot become the policy's user
	LacksIDMap      map[string]string // by path

	// These matter only without namespaces, and are set with LacksNamespaces.
	LacksChildren string // /proc does not list a process's children
	Overrides     bool   // the caller has CAP_DAC_OVERRIDE
}

// Within says whether name is dir or lies beneath it.
func Within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/' || rest[0] == filepath.Separator || dir == "/")
}

// Between gives the directories above name and beneath top, outermost first.
func Between(top, name string) (dirs []string) {
	for dir := path.Dir(name); dir != top && Within(dir, top); dir = path.Dir(dir) {
		dirs = append([]string{dir}, dirs...)
	}
	return dirs
}

// Place is a directory of the host's, by its real name, that the guest sees under another.
type Place struct {
	From, To string
	Write    bool
}
