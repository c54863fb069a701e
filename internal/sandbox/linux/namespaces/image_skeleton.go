//go:build linux

package namespaces

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer/merged"
	"github.com/hutch-sandbox/hutch/internal/plan"
)

// mostStandIns bounds the entries of a directory that [skeleton.standIn] makes links to.
const mostStandIns = 4096

// skeleton is the layer above an image that has the sandbox's mount points, files and links.
type skeleton struct {
	shape *plan.Shape
	image *merged.Tree
	draft *merged.Tree // what earlier runs have written over the image

	dirs   map[string]bool // true for one that nothing is mounted on
	points []plan.Path     // files to mount on
	files  []plan.Text
	links  []plan.Link
}

// drawOverImage draws the skeleton in the working directory. It leaves in s the files and links that are to be made
// once the rest is mounted.
func (s *setup) drawOverImage() error {
	shape := &s.box.Shape
	k := &skeleton{shape: shape, image: merged.New(shape.Image.Layers...), draft: merged.New(), dirs: map[string]bool{}}
	if upper := shape.Draft.Root.Upper; upper != "" {
		k.draft = merged.New(upper)
	}
	k.addMountPoints()
	if err := k.checkDraft(); err != nil {
		return err
	}
	var err error
	if s.files, err = k.addFiles(s.files); err != nil {
		return err
	}
	s.links = k.addLinks(s.links)
	if dir := shape.Image.Dir; dir != "" && shape.FromImage(dir) && !k.image.Resolve(dir).Exists() {
		k.reach(dir)
		k.dirs[dir] = true
	}
	if shape.Interactive && shape.Image.AsRoot && shape.FromImage(plan.RootHome) && !k.image.Resolve(plan.RootHome).Exists() {
		k.dirs[plan.RootHome] = true
	}
	s.Step("make", "the guest's directories")
	for _, dir := range slices.Sorted(maps.Keys(k.dirs)) {
		s.mkdirs(dir)
		if !k.dirs[dir] {
			continue
		}
		shown := k.image.Resolve(dir)
		if !shown.Mode.IsDir() {
			continue
		}
		mode := int(shown.Mode.Perm())
		if shown.Mode&fs.ModeSticky != 0 {
			mode |= unix.S_ISVTX
		}
		if mode != 0o755 { // the topmost layer's is the one that shows
			s.Call(unix.SYS_FCHMODAT, unix.AT_FDCWD, inRoot(dir), mode)
		}
		if err := k.standIn(dir, shown); err != nil {
			return err
		}
	}
	for _, file := range k.points {
		s.mountPoint(file)
	}
	s.writeFiles(k.files)
	s.makeLinks(k.links)
	return nil
}

// reach adds the directories above name.
func (k *skeleton) reach(name string) {
	for _, dir := range plan.Between("/", name) {
		if _, known := k.dirs[dir]; !known {
			k.dirs[dir] = true
		}
	}
}

// isBare says whether name lies in a directory of the image's, and not in another mount.
func (k *skeleton) isBare(name string) bool { return k.shape.FromImage(path.Dir(name)) }

func (k *skeleton) addMountPoints() {
	shape := k.shape
	add := func(file plan.Path) {
		if file.Name == "" || !k.isBare(file.Name) {
			return
		}
		k.reach(file.Name)
		if file.Type == plan.Dir {
			k.dirs[file.Name] = shape.FromImage(file.Name)
		} else {
			k.points = append(k.points, file)
		}
	}
	for _, dir := range append(ownDirs[:], "/proc", "/tmp", shape.Home, shape.PnpmStore) {
		add(plan.Path{Name: dir, Type: plan.Dir})
	}
	if shape.PnpmStore != "" {
		add(plan.Path{Name: shape.Home + plan.StoreInHome, Type: plan.Dir})
	}
	for _, m := range shape.Mounts {
		if !m.Nested && m.Kind != plan.Hide {
			add(m.Path)
		}
	}
}

// addLinks takes the links for which the image has room, and gives those that lie in other mounts. A link of the
// host's, such as /bin on the way to a grant, must not take the place of the image's own.
func (k *skeleton) addLinks(links []plan.Link) (later []plan.Link) {
	for _, link := range links {
		inTheWay := slices.ContainsFunc(plan.Between("/", link.Name), func(dir string) bool {
			_, drawn := k.dirs[dir]
			return !drawn && k.image.At(dir).Exists() && !k.image.At(dir).Mode.IsDir()
		})
		own := k.image.At(link.Name)
		switch {
		case !k.isBare(link.Name):
			later = append(later, link)
		case !inTheWay && (!own.Exists() || plan.Within(link.Name, k.shape.Home)):
			k.reach(link.Name)
			k.links = append(k.links, link)
		}
	}
	return later
}

// standIn fills dir with links to the entries of shown, if the image has a link at or above dir that leads there.
// The directory hides that link, so that each mount has its own name, wherever the image would have led it.
func (k *skeleton) standIn(dir string, shown merged.File) error {
	if shown.Name == dir {
		return nil
	}
	names, ok := k.image.List(shown, mostStandIns)
	if !ok {
		return fmt.Errorf("the sandbox needs a directory at %s, where the image has a link to one with more than %d entries", dir, mostStandIns)
	}
	for _, name := range names { // what the skeleton has itself is made first, and stays
		k.links = append(k.links, plan.Link{Name: dir + "/" + name, Target: path.Join(shown.Name, name)})
	}
	return nil
}

// checkDraft explains what would otherwise fail as the mounts are made. A draft lies above the skeleton.
func (k *skeleton) checkDraft() error {
	refuse := func(name, needed string) error {
		const text = "the sandbox needs %s at %s, and an earlier run has put something else there in the draft %s; remove it in a run that mounts nothing there, or discard the draft"
		return fmt.Errorf(text, needed, name, k.shape.Draft.Name)
	}
	for _, dir := range slices.Sorted(maps.Keys(k.dirs)) {
		if file := k.draft.At(dir); file.Exists() && !file.Mode.IsDir() {
			return refuse(dir, "a directory")
		}
	}
	for _, point := range k.points {
		if file := k.draft.At(point.Name); file.Exists() && !file.Mode.IsRegular() {
			return refuse(point.Name, "a file")
		}
	}
	return nil
}
