//go:build linux

package namespaces

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
)

// ownDirs are the directories of which an image shows nothing, and in which its guest can change nothing.
var ownDirs = [...]string{"/dev", "/sys", plan.OwnDir}

// writesRoot says whether the guest may write in its root directory.
func (s *Sandbox) writesRoot() bool {
	return s.Shape.InImage() && !s.Shape.ReadOnly && !s.Shape.Embedded
}

// enterImage makes the guest's root of its image, and changes to it. The overlay has, from the top down, what the
// guest writes, the skeleton on the given tmpfs, and the image's layers. So the first holds nothing of hutch's.
//
// No link in it is followed until [setup.sealImage], since absolute names are still the host's.
func (s *setup) enterImage(tmpfs child.Arg) error {
	shape := &s.box.Shape
	s.Call(unix.SYS_FCHDIR, tmpfs)
	skeleton := s.stageTree(tmpfs) // and not over the host's root, where pivot_root would leave it in the way
	if err := s.drawOverImage(); err != nil {
		return err
	}
	s.mountScratchSpace()
	lowers, err := s.reachLayers()
	if err != nil {
		return err
	}
	upper, work, err := s.reachUpper(skeleton + "/tmp")
	if err != nil {
		return err
	}
	root := s.overlay("the image "+shape.Image.Name, append([]string{skeleton}, lowers...), upper, work)
	s.Step("enter", "the image")
	if shape.Session { // for a machine's snapshots
		s.hold(heldUpper, s.open(upper, unix.O_PATH))
	}
	s.restrict(root, "", unix.MOUNT_ATTR_NOSYMFOLLOW)
	s.Call(unix.SYS_FCHDIR, root)
	clear(s.made) // a draft may have removed any of them
	for _, dir := range append(ownDirs[:], "/tmp") {
		s.Step("mount", dir)
		s.mkdirs(dir)
		s.bind(skeleton+dir, inRoot(dir))
	}
	return nil
}

// reachLayers gives init's names for the image's layers, the topmost first.
func (s *setup) reachLayers() ([]string, error) {
	layers := slices.Clone(s.box.Shape.Image.Layers)
	if len(layers) == 0 {
		return nil, nil
	}
	above := path.Dir(layers[0])
	for _, dir := range layers {
		for !plan.Within(dir, above) {
			above = path.Dir(above)
		}
	}
	reached, err := s.reach(above)
	for i, dir := range layers {
		layers[i] = reached + strings.TrimPrefix(dir, above)
	}
	slices.Reverse(layers)
	return layers, err
}

// reachUpper gives init's names for the directories that take the guest's writes: its draft's, or else new ones in
// scratch space.
func (s *setup) reachUpper(scratch string) (upper, work string, err error) {
	upper, work = s.box.Shape.Draft.Root.Upper, s.box.Shape.Draft.Root.Work
	if spill := s.box.spill; spill != nil {
		upper, work = spill.Home(), spill.Temp()
	}
	if upper == "" {
		upper, work = scratch+"/upper", scratch+"/work"
		s.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, upper, 0o755)
		s.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, work, 0o700)
		return upper, work, nil
	}
	above := path.Dir(upper)
	for !plan.Within(work, above) {
		above = path.Dir(above)
	}
	reached, err := s.reach(above)
	return reached + strings.TrimPrefix(upper, above), reached + strings.TrimPrefix(work, above), err
}

// sealImage ends the set-up of an image, once it is the root.
func (s *setup) sealImage() {
	shape := &s.box.Shape
	change := func(name string, set, unset uint64) {
		s.Call(unix.SYS_MOUNT_SETATTR, unix.AT_FDCWD, name, 0, s.Words(set, unset, 0, 0), unix.MOUNT_ATTR_SIZE_VER0)
	}
	s.Step("enter", "the image")
	for _, dir := range ownDirs {
		change(dir, readOnly, 0)
	}
	if shape.Image.AsRoot { // the root of a user namespace needs no capability to raise its limits on IPC and pids
		s.bind("/proc/sys", "/proc/sys")
		change("/proc/sys", readOnly, 0)
	}
	if shape.PnpmStore != "" {
		change(shape.PnpmStore, 0, unix.MOUNT_ATTR_NOSYMFOLLOW)
	}
	change("/", 0, unix.MOUNT_ATTR_NOSYMFOLLOW)
}
