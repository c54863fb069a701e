// Package plan describes what a sandbox looks like, and decides the part that is the same for every back end:
// which path gets which access. It is pure. A back end completes a [Plan] from a policy and the [Facts].
package plan

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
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
	Pipe     bool // a File that is a named pipe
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

// PnpmStore is where the caller's pnpm keeps its packages. Its Name is "" if there is none.
type PnpmStore struct {
	Path
	Spelling string   // the name that is recorded, which may have links in it
	InUse    bool     // pnpm has locked the project, or nothing else has and pnpm is on the search path
	Projects []string // the directories in writable grants that have a package.json
}

// PnpmRecord is where in a project pnpm records its store.
const PnpmRecord = "node_modules/.modules.yaml"

// Facts are what package survey found on disk, and what the sandbox is for.
type Facts struct {
	Purpose
	Image Image
	Draft Draft

	System      []Path
	Packaged    *Packaged // nil for a guest that has no use for it
	Installs    []Install
	Links       []Link // on the way to the command
	Read, Write []Path
	Hide        []Path
	Guards      []Path   // git's hooks and configuration, and the cache of compiled scripts
	GitDirs     []string // the repositories' own directories, apart from those of linked work trees
	Sockets     []Path   // that host processes are bound to, or closed directories above them
	OptIn       []Path   // parts of System that are shown only if something in them is granted
	GitConfig   string   // the guest's /etc/gitconfig
	Files       []Text   // of a language runtime's own
	Embedded    bool     // the guest is the embedded runtime, which never writes a file or starts a process
	Asks        bool     // a hook may allow connections that the policy's rules do not
	Home        string   // the caller's
	KeptHome    Path     // the directory that holds the private home between runs; its Name is "" if there is none
	Notes       []advice.Remark

	PnpmStore PnpmStore

	MixedOwners []string // the writable grants in which a directory has an owner or a group that the guest lacks

	HiddenInGit []string // the hidden files that lie in a repository, by their names in it

	Environments []string // Python's virtual environments in the writable grants
	Stranded     []Link   // those that are read-only because the guest cannot have their Python, with its name
}

// WithheldFilter is what one of git's filters prints in place of running a command that the guest may not see.
const WithheldFilter = "the sandbox lacks the command of this filter"

// Purpose is what the user of a sandbox asks of it, beyond the policy.
type Purpose struct {
	Session  bool // it is for many commands; otherwise for one, whose process can be made ready
	Self     bool // commands may execute the host's own binary
	ReadOnly bool // not even scratch space is writable
	NoExec   bool // nothing granted can be executed or loaded as a library
	// NoProject says that the guest is a script or a tenant, and does not work in a project of the caller's.
	NoProject bool
	// Interactive says that the guest is the account [InteractiveUser], which logs in with Shell.
	Interactive bool
	Shell       string
}

// Within says whether name is dir or lies beneath it.
func Within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/' || rest[0] == filepath.Separator || dir == "/")
}

// Overlap says whether two names are the same, or one lies beneath the other.
func Overlap(a, b string) bool { return Within(a, b) || Within(b, a) }

// Between gives the directories above name and beneath top, outermost first.
func Between(top, name string) (dirs []string) {
	for dir := path.Dir(name); dir != top && Within(dir, top); dir = path.Dir(dir) {
		dirs = append([]string{dir}, dirs...)
	}
	return dirs
}
