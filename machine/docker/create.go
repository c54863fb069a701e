package docker

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/engine"
	"github.com/hutch-sandbox/hutch/machine/internal/paths"
)

// startTimeout is how long the agent of a running container has to answer.
const startTimeout = time.Minute

// Create implements [machine.Backend]. It pulls an image that the engine lacks, without credentials.
func (b *Backend) Create(ctx context.Context, spec machine.Spec) (machine.Ref, error) {
	ref, err := b.create(ctx, spec)
	return ref, engine.Finish(ctx, b, spec.ID, err)
}

// create is a series of steps each of which may be repeated, so adopting is the same as making.
func (b *Backend) create(ctx context.Context, spec machine.Spec) (_ machine.Ref, err error) {
	if spec, err = engine.Check(spec); err != nil {
		return machine.Ref{}, err
	}
	p := blueprint{Backend: b, spec: spec}
	p.name, _ = b.installation.Name(spec.ID)
	if p.info, err = b.abilities(ctx); err != nil {
		return machine.Ref{}, err
	}
	p.runtime = findRuntime(p.info, b.config.Runtime)
	report, gated := judge(spec, p.info, p.runtime)
	p.gated = gated
	if err := report.Refusal(); err != nil {
		return machine.Ref{}, err
	} else if spec.Callback != "" && !gated {
		return machine.Ref{}, engine.Errorf(machine.Invalid, "under this runtime the machine has no network for callbacks; use the poll transport")
	}

	dir := b.folder(p.name)
	sealed := dir.sealed()
	existing, err := b.inspect(ctx, p.name)
	if err != nil {
		return machine.Ref{}, err
	}
	if existing != nil {
		p.spec.Image = existing.Image // its name may have moved on
	} else if sealed { // an earlier container was removed by hand
		sealed, err = false, b.Remove(ctx, spec.ID)
		if err != nil {
			return machine.Ref{}, err
		}
	}
	if err := p.findImage(ctx); err != nil {
		return machine.Ref{}, err
	}
	options := p.machine(report)
	defer func() {
		if _, final := err.(*machine.Error); final || err == nil {
			engine.Unmark(b.config.Workspace, spec)
		}
	}()
	if !sealed {
		detach, err := p.launch(ctx, options, existing == nil)
		defer detach()
		if err != nil {
			return machine.Ref{}, err
		}
	}
	if err := p.await(ctx); err != nil {
		return machine.Ref{}, err
	}
	if err := dir.seal(); err != nil {
		return machine.Ref{}, fmt.Errorf("seal the machine's folder: %w", err)
	}
	return machine.Ref{ID: spec.ID, Address: p.name, Dir: engine.Dir(spec), Paths: paths.Mounted(spec, b.config.Libs, b.config.Refs), Report: report.Report}, nil
}

func (p *blueprint) findImage(ctx context.Context) error {
	found, err := p.api.ImageInspect(ctx, p.spec.Image)
	if errdefs.IsNotFound(err) || err == nil && p.platform != nil && found.Architecture != p.platform.Architecture {
		if err = p.pull(ctx); err == nil {
			found, err = p.api.ImageInspect(ctx, p.spec.Image)
		} else if _, down := p.api.ServerVersion(ctx, client.ServerVersionOptions{}); down == nil { // so the fault is the image's
			return engine.Errorf(machine.ImageMissing, "pull the image %s: %s", p.spec.Image, engine.Tidy(err.Error()))
		}
	}
	if errdefs.IsInvalidArgument(err) {
		return engine.Errorf(machine.ImageMissing, "the image %.200q: %s", p.spec.Image, engine.Tidy(err.Error()))
	}
	p.image = found.ID
	if found.Config != nil {
		p.volumes = slices.Sorted(maps.Keys(found.Config.Volumes))
	}
	return err
}

func (p blueprint) pull(ctx context.Context) error {
	var options client.ImagePullOptions
	if p.platform != nil {
		options.Platforms = append(options.Platforms, *p.platform)
	}
	progress, err := p.api.ImagePull(ctx, p.spec.Image, options)
	if err != nil {
		return err
	}
	for message, err := range progress.JSONMessages(ctx) {
		if err != nil {
			return err
		} else if message.Error != nil {
			return message.Error
		}
	}
	return nil
}

// launch starts the containers. Their input stays attached until detach is called.
func (p blueprint) launch(ctx context.Context, options client.ContainerCreateOptions, fresh bool) (detach func(), err error) {
	ctx, detach = context.WithCancel(ctx)
	var gateInput []byte
	if p.gated {
		if gateInput, err = p.gateInput(ctx); err != nil {
			return detach, err
		}
	}
	if err := engine.Mark(p.config.Workspace, p.spec); err != nil {
		return detach, err
	}
	dir := p.folder(p.name)
	if fresh {
		if err = dir.make(); err == nil && p.gated {
			err = dir.writeGateFiles()
		}
		for _, file := range engine.Accounts(p.spec) {
			err = cmp.Or(err, dir.write(dir.path(path.Base(file.Name)), []byte(file.Content)))
		}
	}
	if err == nil {
		err = p.run(ctx, options, []byte(p.spec.Secret))
	}
	if err == nil && p.gated {
		if err = p.run(ctx, p.gate(), gateInput); err != nil && ctx.Err() == nil {
			if died := p.failure(ctx, p.name); died != nil { // the gate could not join it
				err = died
			}
		}
	}
	return detach, err
}

// run makes and starts a container, unless that has been done, and writes it a line. An earlier caller
// may have died before writing, and a second line is never read.
func (p blueprint) run(ctx context.Context, options client.ContainerCreateOptions, line []byte) error {
	c, err := p.ensure(ctx, options)
	if err != nil {
		return err
	}
	if liveness(c).State == machine.Dead {
		return p.startError(ctx, c)
	}
	input, err := p.api.ContainerAttach(ctx, c.ID, client.ContainerAttachOptions{Stream: true, Stdin: true})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, input.Close)
	if !c.State.Running {
		if _, err := p.api.ContainerStart(ctx, c.ID, client.ContainerStartOptions{}); err != nil {
			if died := p.failure(ctx, options.Name); died != nil {
				return died
			}
			return err
		}
	}
	go func() { _, _ = input.Conn.Write(append(line, '\n')) }() // if this fails, await finds out
	return nil
}

// ensure gives the container, whoever made it.
func (p blueprint) ensure(ctx context.Context, options client.ContainerCreateOptions) (*container.InspectResponse, error) {
	for began := time.Now(); ; {
		_, refused := p.api.ContainerCreate(ctx, options)
		switch c, err := p.inspect(ctx, options.Name); {
		case c != nil || err != nil:
			return c, err
		case errdefs.IsInvalidArgument(refused):
			return nil, engine.Errorf(machine.StartFailed, "%s", engine.Tidy(refused.Error()))
		case !errdefs.IsConflict(refused) || time.Since(began) > startTimeout:
			return nil, cmp.Or(refused, errors.New("the container was removed as soon as it was made"))
		}
		if err := engine.Pause(ctx, began, 10*time.Millisecond); err != nil { // another caller has taken the name
			return nil, err
		}
	}
}

// await waits for the agent, which itself waits for the gate.
func (p blueprint) await(ctx context.Context) error {
	began, looked := time.Now(), time.Now()
	for {
		unhealthy := engine.Health(ctx, p.folder(p.name).dialAny)
		if unhealthy == nil {
			return nil
		}
		if time.Since(looked) > 200*time.Millisecond {
			err := p.failure(ctx, p.name)
			if err == nil && p.gated {
				err = p.failure(ctx, p.name+gateSuffix)
			}
			if err == nil && p.runtime.kernel == gVisorKernel {
				err = p.hiddenSocket(ctx)
			}
			if err == nil && time.Since(began) > startTimeout {
				err = engine.Errorf(machine.StartFailed, "the agent did not answer within %s: %v", startTimeout, unhealthy)
			}
			looked = time.Now()
			if err != nil {
				return err
			}
		}
		if err := engine.Pause(ctx, began, 2*time.Millisecond); err != nil {
			return err
		}
	}
}

// failure is final if the container is dead, and nil if it is not.
func (p blueprint) failure(ctx context.Context, name string) error {
	c, err := p.inspect(ctx, name)
	if err != nil || liveness(c).State != machine.Dead {
		return err
	}
	return p.startError(ctx, c)
}

// startError adds a dead container's last words to the engine's.
func (p blueprint) startError(ctx context.Context, c *container.InspectResponse) error {
	reason := liveness(c).Reason
	if c != nil {
		if words := p.lastWords(ctx, c.ID); words != "" {
			reason += ": " + words
		}
	}
	if p.runtime.kernel == gVisorKernel && strings.Contains(reason, "setting up network") {
		reason += "; " + p.runtime.gVisorCure()
	}
	if dynamic(p.config.Agent) {
		reason += "; " + p.config.Agent + " needs a C library that the image may lack, so build it with CGO_ENABLED=0"
	}
	return engine.Errorf(machine.StartFailed, "the machine did not start: %s", reason)
}

// lastWords gives the end of a container's output, or nothing if that cannot be had.
func (p blueprint) lastWords(ctx context.Context, name string) string {
	logs, err := p.api.ContainerLogs(ctx, name, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: "10"})
	if err != nil {
		return ""
	}
	defer func() { _ = logs.Close() }()
	var words bytes.Buffer
	_, _ = stdcopy.StdCopy(&words, &words, io.LimitReader(logs, 64<<10))
	return engine.Tidy(words.String())
}

func dynamic(binary string) bool {
	file, err := elf.Open(binary)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
