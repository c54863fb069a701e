package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
)

// Mount is a folder of the workspace root that a machine gets.
//
// An engine mounts by name and follows symbolic links, while a machine that is already running may swap
// a folder for a link at any moment. So the host walks to the folder without following any, and leaves a
// marker there; and the container starts its agent only if it finds that marker at the root of the mount.
type Mount struct {
	Source   string // from the workspace root
	Target   string
	Writable bool

	marker string // empty for the root, which no machine can swap
}

// Mounts gives the workspace's mounts, outermost first.
func Mounts(spec machine.Spec) (mounts []Mount) {
	add := func(source, target string, writable bool) {
		m := Mount{Source: source, Target: target, Writable: writable}
		if source != "." {
			m.marker = ".hutch-" + digest(spec.ID+":"+source)
		}
		mounts = append(mounts, m)
	}
	if spec.Workspace != "" {
		add(spec.Workspace, machine.WorkspaceDir, spec.Step == ".")
		if spec.Step != "" && spec.Step != "." {
			add(path.Join(spec.Workspace, spec.Step), path.Join(machine.WorkspaceDir, spec.Step), true)
		}
	}
	return mounts
}

// Home is the commands' $HOME.
func Home(spec machine.Spec) string {
	if spec.Interactive {
		return machine.HomeDir
	}
	return Scratch
}

// Dir is where commands start.
func Dir(spec machine.Spec) string {
	if spec.Interactive || spec.Workspace == "" || spec.Step == "" {
		return Home(spec)
	}
	return path.Join(machine.WorkspaceDir, spec.Step)
}

// Mark makes the folders that are missing beneath root, and leaves their markers.
func Mark(root string, spec machine.Spec) error {
	switch {
	case spec.Workspace == "" && spec.Step == "":
		return nil
	case root == "":
		return Errorf(machine.Invalid, "no workspace root is configured")
	case !fs.ValidPath(spec.Workspace) || spec.Step != "" && !fs.ValidPath(spec.Step):
		return Errorf(machine.Invalid, "the workspace %q and the step %q must be clean relative paths that stay inside", spec.Workspace, spec.Step)
	}
	for _, m := range Mounts(spec) {
		if err := m.mark(root, spec.Policy.User); err != nil {
			Unmark(root, spec)
			return Errorf(machine.Invalid, "cannot use %q of the workspace root: %v", m.Source, err)
		}
	}
	return nil
}

func (m Mount) mark(root string, user policy.User) error {
	dir, err := walk(root, m.Source, &user)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	info, err := dir.Stat(".")
	if err != nil {
		return err
	}
	verb, needed := "read", fs.FileMode(0o5)
	if m.Writable {
		verb, needed = "write", 0o7
	}
	if access(info, user)&needed != needed {
		return fmt.Errorf("machines run as %d:%d, who cannot %s it; change its owner or mode, or the policy's user", user.UID, user.GID, verb)
	}
	if m.marker == "" {
		return nil
	}
	file, err := dir.OpenFile(m.marker, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// Unmark removes the markers, once the agent is up or never will be. It needs only the spec's id,
// workspace and step.
func Unmark(root string, spec machine.Spec) {
	for _, m := range Mounts(spec) {
		if m.marker == "" {
			continue
		}
		if dir, err := walk(root, m.Source, nil); err == nil {
			_ = dir.Remove(m.marker)
			_ = dir.Close()
		}
	}
}

// walk opens a folder beneath root, and follows no symbolic link. Given an owner, it makes what is missing.
func walk(root, name string, owner *policy.User) (*os.Root, error) {
	dir, err := os.OpenRoot(root)
	for part := range strings.SplitSeq(name, "/") {
		if err != nil {
			break
		}
		parent := dir
		dir, err = descend(parent, part, owner)
		_ = parent.Close()
	}
	return dir, err
}

// unfinished is the mode of a folder that root has made and not yet given to the machine's user. Whoever
// comes upon one finishes it, since its maker may be slow, or dead.
const unfinished = 0o100

func descend(parent *os.Root, name string, owner *policy.User) (*os.Root, error) {
	named, err := parent.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) && owner != nil {
		mode := fs.FileMode(0o755)
		if os.Geteuid() == 0 {
			mode = unfinished
		}
		if err = parent.Mkdir(name, mode); err == nil || errors.Is(err, fs.ErrExist) {
			named, err = parent.Lstat(name)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case named.Mode()&fs.ModeSymlink != 0:
		return nil, fmt.Errorf("%q is a symbolic link", name)
	case !named.IsDir():
		return nil, fmt.Errorf("%q is not a folder", name)
	}
	dir, err := parent.OpenRoot(name + "/.") // which cannot block on a pipe that is swapped in
	if err != nil {
		return nil, err
	}
	opened, err := dir.Stat(".")
	if err == nil && !os.SameFile(named, opened) {
		err = fmt.Errorf("%q changed while it was being opened", name)
	} else if err == nil && owner != nil && opened.Mode().Perm() == unfinished {
		if err = dir.Chown(".", owner.UID, owner.GID); err == nil {
			err = dir.Chmod(".", 0o755)
		}
	}
	if err != nil {
		_ = dir.Close()
		return nil, err
	}
	return dir, nil
}
