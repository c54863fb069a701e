//go:build linux

package guestfs

import (
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/plan"
)

// The bounds of one name.
const (
	maxLinks    = 40   // as in the kernel
	maxElements = 256  // each holds a descriptor
	maxSteps    = 1024 // its elements and those of its links, each of which costs several system calls
)

var (
	errEscapes = rpc.Refuse(http.StatusBadRequest, "a symbolic link is absolute, or leads out of the machine's directory and stores")
	errClosed  = rpc.Refuse(http.StatusForbidden, "permission denied: it is not among the sandbox's files")
	errTooDeep = rpc.Refuse(http.StatusBadRequest, "it lies more than %d directories deep", maxElements)
)

// A Place is an entry of a directory, or the lack of one.
type Place struct {
	fs   *FS
	dir  *node // nil for a root
	base string
	node *node // nil if there is no such entry
}

// Close lets go of the place.
func (p *Place) Close() {
	p.dir.close()
	p.node.close()
}

// Info describes the file as it was found.
func (p *Place) Info() fs.FileInfo { return p.node.info }

// OpenRegular opens the file for reading, unless it is a FIFO, a device or the like.
func (p *Place) OpenRegular() (*os.File, error) {
	if !p.node.info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	return p.fs.open(p.node)
}

// checkUnpinned says whether the place's name may be removed or replaced.
func (p *Place) checkUnpinned() error {
	if p.dir == nil {
		return errPinned
	}
	return p.fs.checkUnpinned(p.dir, p.base)
}

// Find gives the file to which a client's name leads.
func (f *FS) Find(name string) (*Place, error) { return f.resolve(name, lookup{follow: true}) }

// FindEntry is like [FS.Find], but does not follow a link at the end.
func (f *FS) FindEntry(name string) (*Place, error) { return f.resolve(name, lookup{}) }

// lookup says how a name is resolved.
type lookup struct {
	follow bool // a link at the end
	create bool // the directories above; the entry itself may be missing
}

func (f *FS) resolve(name string, how lookup) (*Place, error) {
	if len(name) >= unix.PathMax {
		return nil, unix.ENAMETOOLONG
	}
	name = f.Absolute(name)
	if f.sandbox.Real != nil {
		name = f.sandbox.Real(name)
	}
	return f.resolveReal(name, how)
}

// resolveReal takes one element at a time, by descriptors. So the kernel follows no link and no "..", and nothing
// that the guest swaps meanwhile leads above the root. openat2 would do as much, but gVisor may lack it, and it
// would tell which of the host's names exist where the root is shared.
func (f *FS) resolveReal(name string, how lookup) (*Place, error) {
	root := f.root
	if !f.config.Whole {
		at := slices.IndexFunc(f.tops, func(top string) bool { return plan.Within(name, top) })
		if at < 0 {
			return nil, rpc.Refuse(http.StatusForbidden, "it is outside %s", strings.Join(f.tops, ", "))
		}
		root = f.stores[f.tops[at]]
	}
	start, err := root.clone()
	if err != nil {
		return nil, err
	}
	w := &walk{fs: f, how: how, trail: []*node{start}, known: 1, rest: elements(name[len(root.name):])}
	defer w.keep(0)
	return w.run()
}

// elements has none that is empty or ".".
func elements(name string) []string {
	return slices.DeleteFunc(strings.Split(name, "/"), func(element string) bool { return element == "" || element == "." })
}

// walk is a name in the course of being resolved.
type walk struct {
	fs    *FS
	how   lookup
	trail []*node // from the root
	known int     // how many of the trail are shown, or lie above something that is
	rest  []string
	links int
}

func (w *walk) here() *node { return w.trail[len(w.trail)-1] }

// keep shortens the trail.
func (w *walk) keep(length int) {
	for _, n := range w.trail[length:] {
		n.close()
	}
	w.trail, w.known = w.trail[:length], min(w.known, length)
}

// take hands over the end of the trail, or nil.
func (w *walk) take() (n *node) {
	if len(w.trail) > 0 {
		n, w.trail = w.here(), w.trail[:len(w.trail)-1]
	}
	return n
}

func (w *walk) run() (*Place, error) {
	for steps := 0; len(w.rest) > 0; steps++ {
		if steps == maxSteps {
			return nil, unix.ELOOP
		}
		base := w.rest[0]
		w.rest = w.rest[1:]
		var err error
		if base == ".." {
			err = w.up()
		} else {
			err = w.down(base)
		}
		if err == unix.ENOENT && w.how.create && len(w.rest) == 0 {
			return &Place{fs: w.fs, dir: w.take(), base: base}, nil
		} else if err != nil {
			return nil, err
		}
	}
	if !w.fs.shows(w.here().name) {
		return nil, errClosed
	}
	found := w.take()
	return &Place{fs: w.fs, dir: w.take(), base: path.Base(found.name), node: found}, nil
}

func (w *walk) up() error {
	switch {
	case w.known < len(w.trail): // success would tell that the directory exists
		return errClosed
	case !w.here().info.IsDir():
		return unix.ENOTDIR
	case len(w.trail) > 1:
		w.keep(len(w.trail) - 1)
	case !w.fs.config.Whole:
		return errEscapes
	}
	return nil
}

func (w *walk) down(base string) error {
	dir := w.here()
	shown := w.fs.shows(path.Join(dir.name, base))
	n, err := w.fs.child(dir, base)
	if err == unix.ENOENT && shown && w.how.create && len(w.rest) > 0 {
		if err = w.fs.mkdir(dir, base, 0o755); err == nil || err == unix.EEXIST {
			n, err = w.fs.child(dir, base)
		}
	}
	if err == nil {
		w.trail = append(w.trail, n)
		err = n.checkStored()
	}
	switch {
	case shown && err == nil:
		w.known = len(w.trail)
	case shown:
		return err
	case err == nil && n.info.IsDir(): // it may lead to something that is shown
	case err == nil && n.isLink() && dir.name == "/": // such as /bin
	default:
		return errClosed
	}
	switch {
	case n.isLink() && (w.how.follow || len(w.rest) > 0):
		return w.follow()
	case len(w.trail) > maxElements+1:
		return errTooDeep
	}
	return nil
}

// follow replaces the link at the end of the trail by its text.
func (w *walk) follow() error {
	target, err := w.here().readlink()
	w.links++
	switch {
	case err != nil:
		return err
	case w.links > maxLinks:
		return unix.ELOOP
	case !path.IsAbs(target):
		w.keep(len(w.trail) - 1)
	case w.fs.config.Whole:
		w.keep(1)
	default:
		return errEscapes
	}
	w.rest = append(elements(target), w.rest...)
	return nil
}
