// Package drafts keeps what runs have written in place of the host's files, tells what they changed, and applies it.
// A guest has written a draft's layers, so nothing in them is trusted.
//
// A draft is a folder in the store's drafts/:
//
//	draft.json    the format's version, the grants, the image, and the Files of its runs
//	lock          locked by the draft's holder; says who that is, and when the last run began
//	bases         what the host had at each path when the draft first covered it
//	0/, 1/, ...   for each grant, overlayfs's upper and work; for a file, upper is its copy
//	root/         the same, over the image
//
// A folder whose name begins with a dot is a discarded draft on its way out.
package drafts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

// Errors that callers tell apart.
var (
	ErrNotFound = errors.New("no such draft")
	ErrBusy     = errors.New("the draft is in use")
	ErrName     = errors.New("invalid name for a draft")
)

// Draft is an open draft. Its methods are safe for concurrent use.
type Draft struct {
	Name string
	Dir  string // its folder in the store

	manifest manifest

	mu      sync.Mutex
	lock    *os.File // nil if the draft is only inspected, or is closed
	holder  holder
	bases   bases            // nil until they are needed
	unsaved bool             // bases differs from its file
	indexes map[int]*os.File // by layer, git's index as the run found it
	fresh   bool             // Begin made the draft
	removed bool

	tidying sync.WaitGroup
}

// Use is what a sandbox wants of a draft.
type Use struct {
	Grants []Grant      // the outermost writable ones
	Files  policy.Files // by their real names. Applying goes by these for what is hidden and guarded
	Image  Image        // or the zero value
	// Landmarks are where the run found something to hide or guard. Applying looks there again.
	Landmarks []string
}

// Grant is a writable directory or regular file of the host's, by its real name.
type Grant struct {
	Name string `json:"name"`
	File bool   `json:"file,omitempty"`
}

// Image is the one that a draft's runs had as their root.
type Image struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// Layer holds the writes beneath one grant.
type Layer struct {
	Grant
	Upper string // overlayfs's upper directory; for a file, the draft's copy of it
	Work  string // a directory for overlayfs's own use
}

// Layers gives one for each grant that the draft has had. No two overlap.
func (d *Draft) Layers() (layers []Layer) {
	for i, grant := range d.manifest.Grants {
		layers = append(layers, d.layer(strconv.Itoa(i), grant.Grant))
	}
	return layers
}

// Root gives the layer over the draft's image, and that image. Both are zero if it has none.
func (d *Draft) Root() (Layer, Image) {
	if d.manifest.Image == (Image{}) {
		return Layer{}, Image{}
	}
	return d.layer("root", Grant{Name: "/"}), d.manifest.Image
}

func (d *Draft) allLayers() []Layer {
	if root, _ := d.Root(); root.Upper != "" {
		return append(d.Layers(), root)
	}
	return d.Layers()
}

// Files gives the different Files that the draft's runs have had.
func (d *Draft) Files() []policy.Files { return slices.Clone(d.manifest.Files) }

func (d *Draft) layer(folder string, grant Grant) Layer {
	dir := filepath.Join(d.Dir, folder)
	return Layer{Grant: grant, Upper: filepath.Join(dir, "upper"), Work: filepath.Join(dir, "work")}
}

const longestName = 100

// CheckName refuses a name that no draft can have, with [ErrName].
func CheckName(name string) error {
	odd := strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
	})
	if odd || name == "" || len(name) > longestName || name[0] == '.' || name[0] == '-' {
		return advice.Remarkf("", "%w: %q", ErrName, advice.Clip(name, longestName)).
			With(advice.Do(fmt.Sprintf("use up to %d letters, digits, dots, dashes and underscores, and no dot or dash at the start", longestName)))
	}
	return nil
}

// folder gives the place of all drafts. It may not exist.
func folder() (string, error) {
	store, err := layer.Store()
	return filepath.Join(store, "drafts"), err
}

// locate gives a draft that is not yet open, and may not exist.
func locate(name string) (*Draft, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	dir, err := folder()
	return &Draft{Name: name, Dir: filepath.Join(dir, name)}, err
}

func notFound(name string) error {
	return advice.Remarkf("", "%w: %s", ErrNotFound, name).With(advice.Do("`hutch draft list` shows those that there are"))
}

// Names lists the drafts, sorted.
func Names() (names []string, err error) {
	dir, err := folder()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	for _, entry := range entries {
		if _, err := os.Lstat(filepath.Join(dir, entry.Name(), manifestFile)); err == nil && CheckName(entry.Name()) == nil {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// ImageOf gives a draft's image, without waiting for its holder. It is zero if the draft has none.
func ImageOf(name string) (Image, error) {
	d, err := locate(name)
	if err != nil {
		return Image{}, err
	}
	err = d.readManifest()
	return d.manifest.Image, err
}
