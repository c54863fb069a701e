package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

// The names in a machine's folder.
const (
	sharedDir  = "shared"
	gateDir    = "gate"
	spoolDir   = "spool"
	socketFile = "agent.sock"
)

// folder is a machine's private folder on the host.
//
// The agent makes its socket, and opens its spool, in a shared folder beneath. Commands have the agent's
// uid, and could put a link to one of the host's sockets there, or fill the host's disk. So before any
// runs, the folder is sealed: both are moved up and out of the mount, and the shared folder is deleted,
// after which nothing can be made in it.
type folder string

func (b *Backend) folder(name string) folder { return folder(filepath.Join(b.config.Dir, name)) }

func (f folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

func (f folder) sealed() bool {
	_, err := os.Lstat(f.path(socketFile))
	return err == nil
}

// hasSocket looks in the order in which sealing moves it, so it cannot miss one.
func (f folder) hasSocket() bool {
	_, err := os.Lstat(f.path(sharedDir, socketFile))
	return err == nil || f.sealed()
}

// make opens the inner folders to every user, whom the outer one keeps out.
func (f folder) make() error {
	if err := os.MkdirAll(f.path(), 0o700); err != nil {
		return err
	}
	for _, dir := range []string{f.path(sharedDir), f.path(sharedDir, spoolDir), f.path(gateDir)} {
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o777)); err != nil {
			return err
		}
	}
	return nil
}

// write makes a file that anyone may read. It appears whole, since another caller's gate may be reading it.
func (f folder) write(name string, content []byte) error {
	file, err := os.CreateTemp(f.path(), "")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

// dialAny reaches the agent before or after sealing.
func (f folder) dialAny(ctx context.Context) (net.Conn, error) {
	if f.sealed() {
		return dial(ctx, f.path())
	}
	return dial(ctx, f.path(sharedDir))
}

// seal may be repeated, from any point, and by several callers at once.
func (f folder) seal() error {
	for _, name := range []string{spoolDir, socketFile} {
		if _, err := os.Lstat(f.path(name)); err == nil {
			continue
		}
		if err := os.Rename(f.path(sharedDir, name), f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.RemoveAll(f.path(sharedDir))
}

// dial connects to the socket in dir. It goes by a descriptor, since a socket's path must be short.
func dial(ctx context.Context, dir string) (net.Conn, error) {
	opened, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", fmt.Sprintf("/proc/self/fd/%d/%s", opened.Fd(), socketFile))
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, socketFile), failed.Err)
	}
	return conn, err
}
