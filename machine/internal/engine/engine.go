// Package engine is what the Docker and Kubernetes back ends share: names, the container's command and
// environment, the workspace, and the report.
package engine

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/paths"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// The labels of all that is made for a machine. On Kubernetes, those that may hold any text are annotations.
const (
	LabelInstallation = "hutch/installation" // a digest, which is a valid label whatever the name
	LabelMachine      = "hutch/machine"
	LabelOwner        = "hutch/owner"
	LabelWorkspace    = "hutch/workspace"
	LabelStep         = "hutch/step"
)

// Scratch is the machine's writable space, and the home of one that is not interactive.
const Scratch = "/tmp"

// Installation is the digest of an installation's name.
type Installation string

// NewInstallation checks a back end's Installation.
func NewInstallation(name string) (Installation, error) {
	if name == "" {
		return "", errors.New("the installation needs a name, which tells its machines from others'")
	}
	return Installation(digest(name)), nil
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:12] }

// Prefix begins the name of each of the installation's machines.
func (i Installation) Prefix() string { return "hutch-" + string(i) + "-" }

var validID = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$`)

// Name gives the engine's name for a machine. No machine can have an id for which ok is false.
func (i Installation) Name(id string) (name string, ok bool) {
	return i.Prefix() + id, validID.MatchString(id)
}

// Errorf makes a final error.
func Errorf(code machine.Code, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &machine.Error{Code: code, Message: err.Error(), Advice: (*wire.Advice)(advice.PartsOf(err))}
}

// Finish gives Create's error, having removed the machine if that error is final.
func Finish(ctx context.Context, b machine.Backend, id string, err error) error {
	if final, ok := errors.AsType[*machine.Error](err); ok {
		if failed := b.Remove(ctx, id); failed != nil {
			return fmt.Errorf("remove a machine that failed (%s): %w", final.Message, failed)
		}
	}
	return err
}

// maxOwner bounds an owner, in bytes.
const maxOwner = 16 << 10

// Check refuses a spec that no engine could run, and fills in its policy's defaults and its user.
func Check(spec machine.Spec) (machine.Spec, error) {
	spec.Policy = spec.Policy.WithDefaults()
	switch err := spec.Policy.Validate(); {
	case !validID.MatchString(spec.ID):
		return spec, Errorf(machine.Invalid, "the id %.60q is not 1 to 40 lower-case letters, digits and inner hyphens", spec.ID)
	case spec.Secret == "" || strings.ContainsAny(spec.Secret, "\n\x00"):
		return spec, Errorf(machine.Invalid, "the machine needs a secret of one line; use machine.NewIdentity")
	case len(spec.Owner) > maxOwner:
		return spec, Errorf(machine.Invalid, "the owner is longer than %d bytes", maxOwner)
	case spec.Image == "":
		return spec, Errorf(machine.Invalid, "the machine needs an image; set Spec.Image")
	case spec.AsRoot:
		return spec, Errorf(machine.Invalid, "only a local machine can seem to be root; leave that out, and build the image with what it needs")
	case spec.Policy.Files.Home != "":
		return spec, Errorf(machine.Invalid, "a container cannot keep its home; leave out files.home, and keep files in the workspace")
	case err != nil:
		return spec, Errorf(machine.Invalid, "%v", err)
	}
	for name := range Env(spec, machine.Paths{}) {
		if strings.HasPrefix(name, "SANDBOX_") || name == "CORTEX_BASE_URL" {
			return spec, Errorf(machine.Invalid, "env: %s would steer the machine's agent; choose another name", name)
		}
	}
	if uid := os.Geteuid(); uid > 0 { // as everywhere in hutch, only root becomes someone else
		spec.Policy.User.UID = uid
		if gid := os.Getegid(); gid > 0 {
			spec.Policy.User.GID = gid
		}
	}
	return spec, nil
}

// GPUVariable tells the nvidia runtime which devices a container gets.
const GPUVariable = "NVIDIA_VISIBLE_DEVICES"

// Env gives the variables that are laid over the image's.
func Env(spec machine.Spec, at machine.Paths) map[string]string {
	env := map[string]string{"HOME": Home(spec)}
	for _, name := range spec.Policy.Env.Pass {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	maps.Copy(env, spec.Policy.Env.Set)
	maps.Copy(env, paths.Variables(at))
	if spec.GPUs == 0 { // where nvidia is the default runtime, an image could ask for all of them
		env[GPUVariable] = "void"
	}
	return env
}

// OwnDir is the folder for hutch's own mounts. Its name cannot be guessed, so a symbolic link that is
// swapped into the workspace cannot lead the engine to mount something over the agent.
func OwnDir(spec machine.Spec) string { return "/.hutch-" + digest("folder:"+spec.Secret) }

// EnsureSeccomp is a flag of the step enter, for a runtime that may ignore the engine's seccomp profile.
const EnsureSeccomp = "--seccomp"

// Command gives the container's command. enter and agent are further flags of those two steps.
func Command(spec machine.Spec, binary string, enter, agent []string) []string {
	command := append([]string{binary, "engine", "enter",
		fmt.Sprintf("--open-files=%d", spec.Policy.Limits.OpenFiles), fmt.Sprintf("--file-size=%d", int64(spec.Policy.Limits.FileSize)),
	}, enter...)
	for _, m := range Mounts(spec) {
		if m.marker != "" {
			command = append(command, "--marker="+m.Target+"/"+m.marker)
		}
	}
	command = append(command, "--", "agent", "--dir="+Dir(spec), "--output="+units.FormatSize(int64(spec.Policy.Limits.Output)))
	if limit := spec.Policy.Limits.Time; limit > 0 {
		command = append(command, "--time="+units.FormatDuration(limit))
	}
	if spec.Interactive {
		command = append(command, "--interactive")
	}
	if spec.Callback != "" {
		command = append(command, "--callback="+spec.Callback)
	}
	return append(command, agent...)
}

// Health asks once whether the agent that dial reaches is up.
func Health(ctx context.Context, dial func(context.Context) (net.Conn, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	conn, err := dial(ctx)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, "GET /health HTTP/1.0\r\n\r\n"); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 4096)), nil)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the agent answered %s", response.Status)
	}
	return err
}

// Pause sleeps between looks at something that began at since: briefly at first, and at most for a second.
func Pause(ctx context.Context, since time.Time, least time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(min(max(time.Since(since)/20, least), time.Second)):
		return nil
	}
}

// Tidy makes an engine's message fit on one line of an error.
func Tidy(message string) string {
	return fmt.Sprintf("%.1000s", strings.Join(strings.Fields(strings.ToValidUTF8(message, "?")), " "))
}
