package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

// ErrReplan says that a build failed on something that this host lacks. The back end has taken note, so
// that the next plan either does without or refuses.
var ErrReplan = errors.New("the host lacks something that the plan needs")

// Plan is a sandbox, down to each mount, with what its report will say.
type Plan struct {
	Shape
	Downgrades, Notes []advice.Remark
	Mechanisms        map[string]string // by layer
}

// Shape is the part of a plan that is fixed once a sandbox has been built.
type Shape struct {
	Purpose
	Appearance
	Image Image
	Draft Draft

	UID, GID         int  // the workload's, as it sees them
	HostUID, HostGID int  // and as the host does
	Drop             bool // the caller is root, and the workload is not
	Filtered         bool // the host carries the connections that the policy allows
	Embedded         bool // the sandbox is cut down to the embedded runtime: one process, and no writable path
	Scratch          policy.Size

	Home    string  // the private home, if the guest has a root of its own
	Mounts  []Mount // each after those that enclose it
	Links   []Link
	Files   []Text
	GitDirs []string

	HomeMounts []Mount  // that put a kept home at Home
	PnpmStore  string   // a directory of the private home that has the name of the caller's store too, or ""
	Env        []string // that leads programs to what the plan has made for them

	Stranded []Link // see [Facts]

	Packaged *Packaged // read it through [Shape.PackagedParts]
}

// Appearance is how a sandbox shows itself to programs, which decides what they are told and how their
// complaints are read.
type Appearance struct {
	Outside     Barrier
	MemoryLimit Visibility
	ShowsProc   bool // /proc is the host's, and is granted
}

// Barrier is what a guest meets at a path that is not granted.
type Barrier uint8

// The barriers.
const (
	Absent       Barrier = iota // ENOENT
	Denied                      // EACCES
	NotPermitted                // EPERM
	NoBarrier
)

// Visibility says which runtimes can find the limit on memory, and size their heaps by it.
type Visibility uint8

// The visibilities.
const (
	Invisible Visibility = iota
	InFiles              // under /sys/fs/cgroup, which is enough for node
	InCgroup2            // in a real cgroup v2, which Java insists on
)

// Refusals are what a command without namespaces is known to have been refused. Many programs do not say where they failed.
type Refusals struct {
	Temp    string // a name in the host's /tmp or /var/tmp that it tried to make, or ""
	SystemV bool   // shared memory, semaphores or queues of that kind
}

// Text is a file that hutch writes for the guest.
type Text struct {
	Name, Content string
	Program       bool // it may be executed
}

// Mode gives the file's permissions.
func (t Text) Mode() fs.FileMode {
	if t.Program {
		return 0o755
	}
	return 0o644
}

// New begins a plan, for a back end to complete.
func New(pol policy.Policy, facts Facts) Plan {
	return Plan{
		Shape: Shape{
			Purpose: facts.Purpose, Image: facts.Image, Draft: facts.Draft,
			Scratch: pol.Limits.Scratch, GitDirs: facts.GitDirs, Stranded: facts.Stranded, Packaged: facts.Packaged,
		},
		Notes: slices.Clone(facts.Notes), Mechanisms: map[string]string{},
	}
}

// WantsNetwork says whether a guest may be allowed any connection.
func WantsNetwork(pol policy.Policy, facts Facts) bool {
	return len(pol.Network.Allow) > 0 || len(pol.Secrets) > 0 || facts.Asks
}

// Use names one more mechanism of a layer.
func (p *Plan) Use(layer, format string, args ...any) {
	p.Mechanisms[layer] = strings.TrimPrefix(p.Mechanisms[layer]+", "+fmt.Sprintf(format, args...), ", ")
}

// Downgrade records a part of the policy that will not be enforced.
func (p *Plan) Downgrade(layer, format string, args ...any) {
	p.Downgrades = append(p.Downgrades, advice.Remarkf(layer, format, args...))
}

// Note records something that the caller may want to know.
func (p *Plan) Note(layer, format string, args ...any) {
	p.Notes = append(p.Notes, advice.Remarkf(layer, format, args...))
}
