package transaction

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
)

// version is that of the journal's format.
const version = 1

// The files in the journal's folder.
const (
	planFile  = "plan"
	readyFile = "ready" // the same, with the stamps of what was staged
)

type journal struct {
	Version int       `json:"version"`
	ID      string    `json:"id"` // in each temporary name
	Roots   []root    `json:"roots"`
	Steps   []step    `json:"steps"`
	Dirs    []dirMode `json:"dirs"` // parents first
	// Staged says that all that is new was built, and so may have been in its place for a while.
	Staged bool `json:"staged,omitempty"`
}

type root struct {
	Name  name   `json:"name"`
	Inode uint64 `json:"inode"`
}

type place struct {
	Root int  `json:"root"`
	Path name `json:"path"`
}

func (p place) dir() string  { return path.Dir(string(p.Path)) }
func (p place) base() string { return path.Base(string(p.Path)) }

// step puts a file or a tree in a place, takes one away, or both.
type step struct {
	place
	Number    int     `json:"number"`
	Old       Stamp   `json:"old,omitzero"`
	Beneath   []Stamp `json:"beneath,omitempty"` // all that is in an old directory
	New       Stamp   `json:"new,omitzero"`
	Built     []Stamp `json:"built,omitempty"` // all that is in a new directory
	Overwrite bool    `json:"overwrite,omitempty"`
	// Emptied says that the old directory cannot be renamed. What is in it has steps of its own, and it goes last.
	Emptied bool `json:"emptied,omitempty"`

	files []Change // the new ones, parents first
	tied  bool     // the old file is on overlayfs, and has other names
}

// dirMode is a directory that stays, and whose mode changes for good or while the steps need to write in it.
type dirMode struct {
	place
	Inode  uint64 `json:"inode"`
	Before uint32 `json:"before"`
	After  uint32 `json:"after"`
}

// name is a path, which JSON could not hold unless it is UTF-8.
type name string

func (n name) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(n))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (n *name) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(`"` + string(text) + `"`)
	*n = name(plain)
	return err
}

func (j *journal) fullName(at place) string {
	return path.Join(string(j.Roots[at.Root].Name), string(at.Path))
}

// temporary gives the name, beside a step's place, that has first the new file and then the old one.
func (j *journal) temporary(s *step) string { return ".hutch-" + j.ID + "-" + strconv.Itoa(s.Number) }

// spare gives the third name that an exchange needs where the file system has no such call.
func (j *journal) spare(s *step) string { return j.temporary(s) + "-spare" }

func (t *transaction) begin() error {
	if err := os.Mkdir(t.folder, 0o700); err != nil {
		return err
	}
	return inTurn(func() error { return t.record(planFile) }, func() error { return syncDir(filepath.Dir(t.folder)) })
}

// record writes the journal under a name, wholly or not at all.
func (t *transaction) record(as string) error {
	if err := t.interrupt(); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(t.folder, "partial"))
	if err != nil {
		return err
	}
	if err := cmp.Or(json.NewEncoder(file).Encode(t.journal), file.Sync(), file.Close(), t.interrupt()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), filepath.Join(t.folder, as)); err != nil {
		return err
	}
	return syncDir(t.folder)
}

// retract takes the commitment back, if there is one. It needs no free space, and keeps the stamps of what was staged.
func (t *transaction) retract() error {
	if err := inTurn(t.sync, t.interrupt); err != nil {
		return err
	}
	err := os.Rename(filepath.Join(t.folder, readyFile), filepath.Join(t.folder, planFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or(err, syncDir(t.folder))
}

// load leaves the journal empty if the transaction never began.
func (t *transaction) load() error {
	text, err := os.ReadFile(filepath.Join(t.folder, readyFile))
	t.Committed = err == nil
	if errors.Is(err, fs.ErrNotExist) {
		text, err = os.ReadFile(filepath.Join(t.folder, planFile))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := t.parse(text); err != nil {
		return fmt.Errorf("the journal in %s %w", t.folder, err)
	}
	return nil
}

func (j *journal) parse(text []byte) error {
	err := json.Unmarshal(text, j)
	if j.Version > version {
		return fmt.Errorf("has format %d, and this hutch knows only up to %d; use a newer hutch", j.Version, version)
	}
	sound := err == nil && j.Version > 0 && j.ID == path.Base(j.ID)
	within := func(at place) bool {
		return at.Root >= 0 && at.Root < len(j.Roots) && filepath.IsLocal(string(at.Path)) && path.Clean(string(at.Path)) == string(at.Path)
	}
	for _, s := range j.Steps {
		sound = sound && within(s.place) && s.Path != "."
	}
	for _, d := range j.Dirs {
		sound = sound && within(d.place)
	}
	if !sound {
		return errors.New("is damaged; remove that folder, and any files named .hutch-* that are left in the project")
	}
	return nil
}

func syncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}

// Forget ends the journal of a transaction that needs no recovery. What is left in its folder can then go in any order.
func Forget(folder string) error {
	for _, file := range []string{planFile, readyFile} { // a plan alone would say that nothing was committed
		if err := os.Remove(filepath.Join(folder, file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
