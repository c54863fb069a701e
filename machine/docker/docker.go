// Package docker runs each machine as a container of a Docker engine on this Linux host.
//
// The container has no network. Its agent is reached through a unix socket, and if its policy allows any
// connection, a second container carries those through hutch's own filter.
package docker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/engine"
)

// Config is the settings of a [Backend]. The engine must see each path under the same name.
type Config struct {
	// Installation tells these machines from others on the engine. It is required.
	Installation string
	// Agent is the path of a static hutch binary for the images' platform. It is required.
	Agent string
	// Dir is a private folder, made if it is missing, for the machines' sockets and output. It is required.
	Dir string
	// Workspace is the workspace root, and Libs and Refs are the read-only stores. Each may be empty.
	Workspace, Libs, Refs string

	// Host is the engine's address. If it is empty, DOCKER_HOST applies, and then the usual socket.
	Host string
	// Platform, such as linux/arm64, and Runtime, such as runsc, are the engine's defaults if empty.
	Platform, Runtime string
}

// Backend is a [machine.Backend] on Docker.
type Backend struct {
	config       Config
	installation engine.Installation
	platform     *oci.Platform
	api          *client.Client
	known        atomic.Pointer[abilities]
}

var _ machine.Backend = (*Backend)(nil)

// New checks the settings. It does not call the engine, which may be down for now.
func New(config Config) (_ *Backend, err error) {
	b := new(Backend)
	if b.installation, err = engine.NewInstallation(config.Installation); err != nil {
		return nil, err
	}
	if config.Agent == "" || config.Dir == "" {
		return nil, errors.New("the Docker back end needs the path of the hutch binary, and a folder of its own")
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	for _, name := range []*string{&config.Agent, &config.Dir, &config.Workspace, &config.Libs, &config.Refs} {
		if *name == "" {
			continue
		}
		if *name, err = filepath.Abs(*name); err == nil {
			_, err = os.Stat(*name)
		}
		if err != nil {
			return nil, err
		}
	}
	if config.Platform != "" {
		parts := append(strings.Split(config.Platform, "/"), "")
		if len(parts) < 3 || len(parts) > 4 || parts[0] != "linux" || parts[1] == "" {
			return nil, fmt.Errorf("the platform %q is not like linux/arm64", config.Platform)
		}
		b.platform = &oci.Platform{OS: parts[0], Architecture: parts[1], Variant: parts[2]}
	}
	where := client.FromEnv
	if config.Host != "" {
		where = client.WithHost(config.Host)
	}
	if b.api, err = client.New(where); err != nil {
		return nil, fmt.Errorf("the Docker engine's address: %w", err)
	}
	b.config = config
	return b, nil
}

// Close ends idle connections to the engine. Machines keep running.
func (b *Backend) Close() error { return b.api.Close() }

// inspect gives nil only if the engine itself says that there is no such container: a proxy in front of
// an engine that is down may answer 404 too, and another engine would say so of a live machine.
func (b *Backend) inspect(ctx context.Context, name string) (*container.InspectResponse, error) {
	found, err := b.api.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	switch c := &found.Container; {
	case gone(err) && b.folder(name).sealed() && engine.Health(ctx, b.folder(name).dialAny) == nil:
		return nil, fmt.Errorf("the engine at %s does not know the container %s, whose agent still answers; name the engine that made it", b.api.DaemonHost(), name)
	case gone(err):
		return nil, nil
	case err != nil:
		return nil, err
	case c.State == nil || c.Config == nil:
		return nil, errors.New("the engine's answer describes no container")
	default:
		return c, nil
	}
}

func gone(err error) bool {
	return errdefs.IsNotFound(err) && strings.Contains(strings.ToLower(err.Error()), "no such container")
}

// Liveness implements [machine.Backend].
func (b *Backend) Liveness(ctx context.Context, id string) (_ machine.Liveness, err error) {
	var c *container.InspectResponse
	if name, ok := b.installation.Name(id); ok {
		if c, err = b.inspect(ctx, name); err != nil {
			return machine.Liveness{}, err
		}
	}
	return liveness(c), nil
}

func liveness(c *container.InspectResponse) machine.Liveness {
	const killed = 128 + 9
	switch {
	case c == nil:
		return machine.Liveness{State: machine.Dead, Reason: "the container is gone"}
	case c.State.Running:
		return machine.Liveness{State: machine.Alive}
	case c.State.Error != "":
		return machine.Liveness{State: machine.Dead, Reason: engine.Tidy(c.State.Error)}
	case c.State.Status == container.StateCreated:
		return machine.Liveness{State: machine.Pending, Reason: "the container is starting"}
	case c.State.OOMKilled && c.State.ExitCode == killed: // the flag alone may stem from a command long ago
		return machine.Liveness{State: machine.Dead, OOM: true, Reason: "the container ran out of memory"}
	}
	return machine.Liveness{State: machine.Dead, Reason: fmt.Sprintf("the container exited with status %d", c.State.ExitCode)}
}

// Dial implements [machine.Backend]. It does not call the engine.
func (b *Backend) Dial(ctx context.Context, ref machine.Ref) (net.Conn, error) {
	name, ok := b.installation.Name(ref.ID)
	if !ok {
		return nil, fmt.Errorf("%.60q is not a machine's id", ref.ID)
	}
	return dial(ctx, b.folder(name).path())
}

// Remove implements [machine.Backend].
func (b *Backend) Remove(ctx context.Context, id string) error {
	name, ok := b.installation.Name(id)
	if !ok {
		return nil
	}
	c, err := b.inspect(ctx, name)
	if err != nil {
		return err
	}
	if c != nil {
		engine.Unmark(b.config.Workspace, machine.Spec{
			Identity: machine.Identity{ID: id}, Workspace: c.Config.Labels[engine.LabelWorkspace], Step: c.Config.Labels[engine.LabelStep],
		})
	}
	for _, doomed := range []string{name, name + gateSuffix} {
		if err := b.removeContainer(ctx, doomed); err != nil {
			return err
		}
	}
	return os.RemoveAll(b.folder(name).path())
}

func (b *Backend) removeContainer(ctx context.Context, name string) error {
	for began := time.Now(); ; {
		_, err := b.api.ContainerRemove(ctx, name, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		if err == nil || gone(err) {
			return nil
		}
		if !errdefs.IsConflict(err) || time.Since(began) > time.Minute { // a conflict: another caller is removing it
			return err
		}
		if err := engine.Pause(ctx, began, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

// List implements [machine.Backend]. A machine of which only the folder is left has no owner.
func (b *Backend) List(ctx context.Context) ([]machine.Entry, error) {
	entries := map[string]machine.Entry{}
	folders, err := os.ReadDir(b.config.Dir)
	if err != nil {
		return nil, err
	}
	for _, f := range folders {
		id, ours := strings.CutPrefix(f.Name(), b.installation.Prefix())
		if info, err := f.Info(); ours && err == nil {
			entries[id] = machine.Entry{ID: id, Created: info.ModTime()}
		}
	}
	found, err := b.api.ContainerList(ctx, client.ContainerListOptions{
		All: true, Filters: client.Filters{}.Add("label", engine.LabelInstallation+"="+string(b.installation)),
	})
	if err != nil {
		return nil, err
	}
	for _, c := range found.Items {
		id := c.Labels[engine.LabelMachine]
		entries[id] = machine.Entry{ID: id, Owner: c.Labels[engine.LabelOwner], Created: time.Unix(c.Created, 0)}
	}
	return slices.SortedFunc(maps.Values(entries), func(a, b machine.Entry) int { return strings.Compare(a.ID, b.ID) }), nil
}
