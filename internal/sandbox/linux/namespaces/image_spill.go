//go:build linux

package namespaces

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/policy"
)

// spillDir is the folder of the store that takes what guests write in their images, where tmpfs cannot.
const spillDir = "/scratch"

// tmpfsHoldsMarks says whether tmpfs has user attributes, as it does from Linux 6.6. Without them overlayfs still
// mounts, but then cannot make a directory where one of the image's was removed.
var tmpfsHoldsMarks = sync.OnceValue(func() bool {
	fd, err := unix.MemfdCreate("probe", unix.MFD_CLOEXEC)
	if err != nil {
		return false
	}
	defer fds.CloseAll(fd)
	return unix.Fsetxattr(fd, "user.probe", []byte("y"), 0) == nil
})

// makeSpill gives an image's writes a place on disk if they need one, and removes those whose hosts were killed.
func (s *Sandbox) makeSpill() (err error) {
	if !s.Shape.InImage() || s.Shape.Draft.Root.Upper != "" || tmpfsHoldsMarks() {
		return nil
	}
	dir := s.Shape.Image.Store + spillDir
	if err = os.MkdirAll(dir, 0o700); err == nil {
		scratch.Sweep(dir + "/run-")
		s.spill, err = scratch.New(dir + "/run-")
	}
	if err == nil {
		err = os.Chmod(s.spill.Home(), 0o755) // the mode of the guest's root
	}
	if err != nil {
		return fmt.Errorf("make a place for what the guest writes in its image: %w", err)
	}
	s.Spills = true
	return nil
}

// Read implements [sandbox.Sandbox].
func (s *Sandbox) Read() sandbox.Reading {
	reading := s.Sandbox.Read()
	if s.measuresSpill() {
		left := int64(s.Shape.Scratch) - s.Nameless()
		reading.OverScratch = left < 0 || s.spill.Outgrew(left, nil)
	}
	return reading
}

// Settle implements [sandbox.Sandbox]. A write to a full tmpfs fails and ends no command, so only a spill counts.
func (s *Sandbox) Settle() {
	if s.measuresSpill() {
		s.spill.Settle()
	}
}

func (s *Sandbox) measuresSpill() bool { return s.spill != nil && s.Shape.Scratch != policy.Unlimited }
