package hutch

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/layer/registry"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// imageInUse is what a session holds of its image.
type imageInUse struct{ release func() }

func (i imageInUse) close() {
	if i.release != nil {
		i.release()
	}
}

// useImage gives the session's request the image that options name, in place of the host's system.
func (s *Session) useImage(options SessionOptions) *Error {
	if options.Image == "" && options.AsRoot {
		return result.NewError(SpawnFailed, advice.Remarkf(plan.Privilege, "a guest can seem to be root only in an image").
			With(advice.Cure{Text: "name one with {}", Setting: advice.Image}))
	}
	if options.Image == "" {
		return nil
	}
	image, err := s.holdImage(options.Image)
	if err == nil {
		err = survey.UseImage(&s.facts, plan.Image{
			Name: cmp.Or(image.Name, image.ID), ID: image.ID, Layers: image.Layers, Env: image.Env, Dir: image.Dir, AsRoot: options.AsRoot,
		})
	}
	switch {
	case err == nil:
		return nil
	case s.life.Err() != nil:
		return canceled(s.life)
	case errors.Is(err, errors.ErrUnsupported):
		return failure(SandboxUnavailable, "%w", err)
	}
	return failure(SpawnFailed, "%w", err)
}

// holdImage finds an image, and keeps its layers on disk for as long as the session lasts.
func (s *Session) holdImage(name string) (image *images.Image, err error) {
	for range 2 { // it may be removed or replaced between the two steps
		if image, err = s.findImage(name); err != nil {
			return nil, err
		}
		if s.image.release, err = image.Hold(); !errors.Is(err, images.ErrMissing) {
			break
		}
	}
	return image, err
}

// findImage pulls one that the store lacks, unless it is for a machine: a tenant's request must cause no pull.
func (s *Session) findImage(name string) (*images.Image, error) {
	if s.machine != nil {
		return images.Find(name)
	}
	return registry.Ensure(s.life, name)
}

// explainInImage is [Cmd.explain] for a command that could not be executed in an image, where the host's programs
// have no part.
func (c *Cmd) explainInImage(errno syscall.Errno) *Error {
	shape, name := &c.session.plan.Shape, c.Args[0]
	if errno != syscall.ENOENT {
		return result.WithExitCode(failure(SpawnFailed, "%s: %w", name, errno), result.ExitNotExecutable)
	}
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for dir := range strings.SplitSeq(c.env["PATH"], ":") {
			candidates = append(candidates, path.Join(dir, name))
		}
	}
	found := slices.IndexFunc(candidates, func(file string) bool {
		if !path.IsAbs(file) {
			file = path.Join(c.dir, file)
		}
		return survey.GuestHas(shape, path.Clean(file))
	})
	missing := advice.Remark{Text: name + ": command not found in the image " + shape.Image.Name, Cause: errno}
	switch {
	case c.runtime != nil && c.runtime.self:
		missing = advice.Remarkf(plan.Filesystem, "the embedded runtime cannot start in the image %s, which lacks this program's C library; build the program with CGO_ENABLED=0", shape.Image.Name)
	case found >= 0:
		missing = advice.Remarkf(plan.Filesystem, "%s: %w: the image %s lacks the interpreter or the C library of %s", name, errno, shape.Image.Name, candidates[found]).
			About(advice.NoInterpreter)
	}
	return result.WithExitCode(result.NewError(SpawnFailed, missing), result.ExitNotFound)
}
