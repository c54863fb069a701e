package machine

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/hutch-sandbox/hutch/policy"
)

// Request is what a caller asks of a machine. A zero field takes the ceiling's value, but for GPUs, AsRoot
// and the workspace, which must be asked for.
type Request struct {
	// Policy narrows the ceiling's, as [policy.Policy.Narrow] does. It can name no files.
	Policy policy.Policy
	CPUs   float64
	GPUs   int
	Image  string
	AsRoot bool
	// Workspace is a path beneath the ceiling's, or "." for that itself. Step is as in [Spec].
	Workspace, Step string
}

// Ceiling is the most that the operator allows.
type Ceiling struct {
	// Policy's zero fields take the values of [DefaultPolicy].
	Policy policy.Policy
	CPUs   float64 // 0 is no limit
	GPUs   int
	// Images are those that a request may choose. The first is the default.
	Images []string
	// AsRoot lets a request seem to be root in its image.
	AsRoot bool
	// Workspace is the part of the back end's workspace root that requests may name, "." for all of it.
	// If it is empty, machines have no workspace.
	Workspace string
}

// DefaultPolicy is the policy for jobs: no grants, no network, and no limit on time.
func DefaultPolicy() policy.Policy {
	p := policy.Roomy()
	p.Limits.Output = 4 * policy.GiB
	return p
}

// maxPath bounds a workspace's path, in bytes.
const maxPath = 1024

// Clamp gives the Spec for a request, without identity, owner or secrets. Whatever the request asks
// beyond the ceiling is cut down, and described in the returned strings. A path, an image or AsRoot that is
// not allowed has no lesser form, so it is an [*Error].
func (c Ceiling) Clamp(r Request) (spec Spec, clamped []string, err error) {
	files := r.Policy.Files
	switch {
	case len(files.Read)+len(files.Write)+len(files.Hide) > 0 || files.Home != "":
		return Spec{}, nil, invalid("a request cannot name the host's files; use workspace and step")
	case c.Policy.Files.Home != "":
		return Spec{}, nil, invalid("the ceiling has files.home, which every machine would share; keep files in a workspace")
	case r.CPUs < 0 || math.IsNaN(r.CPUs) || math.IsInf(r.CPUs, 0) || r.GPUs < 0:
		return Spec{}, nil, invalid("cpus and gpus must be numbers that are not negative")
	case r.Image != "" && len(c.Images) == 0:
		return Spec{}, nil, invalid("no image can be chosen here; leave it out")
	case r.Image != "" && !slices.Contains(c.Images, r.Image):
		return Spec{}, nil, invalid("the image %q is not allowed; choose one of %s", r.Image, strings.Join(c.Images, ", "))
	case r.AsRoot && (!c.AsRoot || len(c.Images) == 0):
		return Spec{}, nil, invalid("no job may seem to be root here; leave that out, or ask the operator to allow it in an image")
	}
	r.Policy.Files = policy.Files{}
	if err := r.Policy.WithDefaults().Validate(); err != nil {
		return Spec{}, nil, invalid("%v", err)
	}
	if spec.Workspace, spec.Step, err = c.place(r); err != nil {
		return Spec{}, nil, err
	}
	spec.Policy, clamped = c.policy().Narrow(r.Policy)
	if spec.CPUs = cmp.Or(r.CPUs, c.CPUs); c.CPUs > 0 && spec.CPUs > c.CPUs {
		spec.CPUs, clamped = c.CPUs, append(clamped, fmt.Sprintf("cpus: %g is beyond the ceiling; using %g", r.CPUs, c.CPUs))
	}
	spec.GPUs = r.GPUs
	if r.GPUs > c.GPUs {
		spec.GPUs, clamped = c.GPUs, append(clamped, fmt.Sprintf("gpus: %d is beyond the ceiling; using %d", r.GPUs, c.GPUs))
	}
	spec.Image, spec.AsRoot = r.Image, r.AsRoot
	if r.Image == "" && len(c.Images) > 0 {
		spec.Image = c.Images[0]
	}
	return spec, clamped, nil
}

// policy fills in the limits that the ceiling leaves unset.
func (c Ceiling) policy() policy.Policy {
	p, l, d := c.Policy, c.Policy.Limits, DefaultPolicy().Limits
	p.Limits = policy.Limits{
		Time: cmp.Or(l.Time, d.Time), CPU: cmp.Or(l.CPU, d.CPU), Memory: cmp.Or(l.Memory, d.Memory),
		Processes: cmp.Or(l.Processes, d.Processes), OpenFiles: cmp.Or(l.OpenFiles, d.OpenFiles),
		FileSize: cmp.Or(l.FileSize, d.FileSize), Scratch: cmp.Or(l.Scratch, d.Scratch), Output: cmp.Or(l.Output, d.Output),
	}
	return p
}

// place gives the request's workspace, from the back end's root, and its step directory.
func (c Ceiling) place(r Request) (workspace, step string, err error) {
	switch {
	case r.Workspace == "" && r.Step == "":
		return "", "", nil
	case c.Workspace == "":
		return "", "", invalid("no workspace root is configured")
	}
	if workspace, err = beneath("workspace", r.Workspace); err != nil {
		return "", "", err
	}
	if r.Step != "" {
		step, err = beneath("step", r.Step)
	}
	return path.Join(c.Workspace, workspace), step, err
}

func beneath(field, name string) (string, error) {
	clean := path.Clean(name)
	switch {
	case len(name) > maxPath:
		return "", invalid("%s: the path is longer than %d bytes", field, maxPath)
	case !fs.ValidPath(clean) || strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }):
		return "", invalid("%s: %q is not a relative path that stays inside; write it like project/step-1", field, name)
	}
	return clean, nil
}

func invalid(format string, args ...any) error {
	return &Error{Code: Invalid, Message: fmt.Sprintf(format, args...)}
}
