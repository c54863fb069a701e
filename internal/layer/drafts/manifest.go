package drafts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

const (
	version      = 1 // of all that a draft's folder holds
	manifestFile = "draft.json"
)

var errDamaged = errors.New("is damaged")

type manifest struct {
	Version int            `json:"version"`
	Created time.Time      `json:"created"`
	Grants  []grantRecord  `json:"grants"`
	Image   Image          `json:"image,omitzero"`
	Files   []policy.Files `json:"files"`

	Landmarks [][]byte `json:"landmarks,omitempty"` // sorted; bytes, since names need not be text

	MixedOwners bool `json:"mixedOwners,omitempty"`
}

// grantRecord is a grant, and what tells its directory from a later one of that name.
type grantRecord struct {
	Grant
	Inode uint64 `json:"inode,omitempty"`
	Born  int64  `json:"born,omitempty"` // in nanoseconds; 0 where the file system cannot tell
}

// addLandmarks says whether any of them is new.
func (m *manifest) addLandmarks(names []string) bool {
	had := len(m.Landmarks)
	for _, name := range names {
		m.Landmarks = append(m.Landmarks, []byte(name))
	}
	slices.SortFunc(m.Landmarks, bytes.Compare)
	m.Landmarks = slices.CompactFunc(m.Landmarks, bytes.Equal)
	return len(m.Landmarks) > had
}

func (d *Draft) readManifest() error {
	text, err := os.ReadFile(filepath.Join(d.Dir, manifestFile))
	if os.IsNotExist(err) {
		return notFound(d.Name)
	} else if err != nil {
		return err
	}
	err = json.Unmarshal(text, &d.manifest)
	switch {
	case d.manifest.Version > version:
		return advice.Remarkf("", "draft %s has format %d, and this hutch knows only %d", d.Name, d.manifest.Version, version).
			With(advice.Do("use the newer hutch that made it"))
	case err != nil:
		return d.damaged(manifestFile, err)
	case d.manifest.Version < 1:
		return d.damaged(manifestFile, errors.New("it has no version"))
	}
	return nil
}

func (d *Draft) damaged(file string, cause error) error {
	return advice.Remarkf("", "draft %s %w: %s: %v", d.Name, errDamaged, file, cause).
		With(advice.Do(fmt.Sprintf("copy what you need from %s, and run `hutch draft discard %s`", d.Dir, d.Name)))
}

func (d *Draft) writeManifest() error {
	text, err := json.Marshal(d.manifest)
	if err != nil {
		return err
	}
	return d.replace(manifestFile, append(text, '\n'))
}

// replace writes one of the draft's own files in one step. It does not sync, since runs wait for it.
func (d *Draft) replace(file string, content []byte) error {
	name := filepath.Join(d.Dir, file)
	if err := os.WriteFile(name+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}
