package docker

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/engine"
	"github.com/hutch-sandbox/hutch/machine/internal/paths"
	"github.com/hutch-sandbox/hutch/policy"
)

// abilities is what the engine says of itself.
type abilities struct {
	system.Info
	asked time.Time
}

func (b *Backend) abilities(ctx context.Context) (system.Info, error) {
	if known := b.known.Load(); known != nil && time.Since(known.asked) < time.Minute {
		return known.Info, nil
	}
	answer, err := b.api.Info(ctx, client.InfoOptions{})
	if err == nil {
		b.known.Store(&abilities{answer.Info, time.Now()})
	}
	return answer.Info, err
}

// judge says what an engine enforces of a spec, and whether the machine gets a gate.
func judge(spec machine.Spec, info system.Info, rt runtime) (r *engine.Report, gated bool) {
	r, limits := engine.NewReport(spec), spec.Policy.Limits
	for _, limit := range []struct {
		name        string
		wanted, has bool
	}{
		{"memory", limits.Memory != policy.Unlimited, info.MemoryLimit},
		{"processes", limits.Processes != policy.Unlimited, info.PidsLimit},
		{"cpus", spec.CPUs > 0, info.CPUCfsQuota},
	} {
		if limit.wanted && !limit.has {
			r.Downgrade(plan.Resources, "this Docker engine has no cgroup controller for %s; see the warnings of `docker info`", limit.name)
		}
	}
	if limits.Memory != policy.Unlimited && info.MemoryLimit && !info.SwapLimit {
		r.Note(plan.Resources, "this Docker engine does not limit swap")
	}
	switch {
	case rt.kernel != hostKernel: // the engine's profile if the runtime applies it, and otherwise hutch's
		r.Mechanisms[plan.Privilege] += ", a seccomp filter"
	case hasSeccomp(info):
		r.Mechanisms[plan.Privilege] += ", the engine's seccomp profile"
	default:
		r.Downgrade(plan.Privilege, "this Docker engine applies no seccomp profile; start it with its default one")
	}
	r.Mechanisms[plan.Privilege] += ", the runtime " + rt.name
	switch rt.kernel {
	case gVisorKernel:
		judgeGVisor(r, spec, rt)
	case unknownKernel:
		r.Note(plan.Resources, "the runtime %s may have a kernel of its own, whose processes limits.processes does not count", rt.name)
	}

	r.Mechanisms[plan.Network] = "network none"
	gated = len(spec.Policy.Network.Allow)+len(spec.Policy.Secrets) > 0 || spec.Callback != ""
	if gated && rt.kernel != hostKernel {
		r.Downgrade(plan.Network, "the allow-list needs the host's network stack, which the runtime %s may not use, so the machine has no network; use runc", rt.name)
		return r, false
	} else if gated {
		r.Mechanisms[plan.Network] += ", allow-list in a container of its own"
	}
	return r, gated
}

func hasSeccomp(info system.Info) bool {
	return slices.ContainsFunc(info.SecurityOptions, func(option string) bool {
		return strings.HasPrefix(option, "name=seccomp") && !strings.Contains(option, "unconfined")
	})
}

// blueprint is all that decides a machine's containers.
type blueprint struct {
	*Backend
	spec    machine.Spec
	name    string
	info    system.Info
	runtime runtime
	gated   bool
	image   string   // its id, so that both containers get the one that was inspected
	volumes []string // those that the image declares
}

func (p blueprint) own(name string) string { return path.Join(engine.OwnDir(p.spec), name) }

// spool is where the agent keeps output.
func (p blueprint) spool() string {
	if p.runtime.kernel == gVisorKernel {
		return p.own(spoolDir)
	}
	return p.own(sharedDir + "/" + spoolDir)
}

// bind leaves out the mounts beneath source, which older engines would not make read-only.
func bind(source, target string, writable bool) mount.Mount {
	return mount.Mount{Type: mount.TypeBind, Source: source, Target: target, ReadOnly: !writable, BindOptions: &mount.BindOptions{NonRecursive: true}}
}

// base is what the machine and its gate have in common.
func (p blueprint) base(name string, command []string) client.ContainerCreateOptions {
	return client.ContainerCreateOptions{
		Name: name, Platform: p.platform,
		Config: &container.Config{
			Image: p.image, Entrypoint: command, WorkingDir: "/", OpenStdin: true,
			Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
			Labels: map[string]string{
				engine.LabelInstallation: string(p.installation), engine.LabelMachine: p.spec.ID, engine.LabelOwner: p.spec.Owner,
				engine.LabelWorkspace: p.spec.Workspace, engine.LabelStep: p.spec.Step,
			},
		},
		HostConfig: &container.HostConfig{
			Runtime: p.config.Runtime, ReadonlyRootfs: true, CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
			IpcMode: container.IPCModePrivate, Init: new(false), Tmpfs: map[string]string{},
			LogConfig: container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "1m"}},
			Mounts:    []mount.Mount{bind(p.config.Agent, p.own("hutch"), false)},
		},
	}
}

// coverVolumes hides the image's volumes, each of which would be writable space on the host without a limit.
func (p blueprint) coverVolumes(host *container.HostConfig) (covered []string) {
	for _, volume := range p.volumes {
		volume = path.Join("/", volume)
		if host.Tmpfs[volume] == "" && !slices.ContainsFunc(host.Mounts, func(m mount.Mount) bool { return m.Target == volume }) {
			host.Tmpfs[volume], covered = "ro,mode=555", append(covered, volume)
		}
	}
	return covered
}

func (p blueprint) machine(r *engine.Report) client.ContainerCreateOptions {
	var enter []string
	if p.gated {
		enter = []string{"--gate=" + p.own(gateDir)}
	}
	if p.runtime.kernel != hostKernel {
		enter = append(enter, engine.EnsureSeccomp)
	}
	c := p.base(p.name, engine.Command(p.spec, p.own("hutch"), enter, []string{
		"--secret-stdin", "--listen=unix:" + p.own(sharedDir+"/"+socketFile), "--spool=" + p.spool(),
	}))
	user, env := p.spec.Policy.User, engine.Env(p.spec, paths.Mounted(p.spec, p.config.Libs, p.config.Refs))
	c.Config.User = fmt.Sprintf("%d:%d", user.UID, user.GID)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		c.Config.Env = append(c.Config.Env, name+"="+env[name])
	}

	host, dir := c.HostConfig, p.folder(p.name)
	host.NetworkMode = "none"
	host.Mounts = append(host.Mounts, bind(dir.path(sharedDir), p.own(sharedDir), true))
	if p.gated {
		host.Mounts = append(host.Mounts, bind(dir.path(gateDir), p.own(gateDir), false), bind(dir.path(resolvFile), "/etc/resolv.conf", false))
	}
	for _, file := range engine.Accounts(p.spec) {
		host.Mounts = append(host.Mounts, bind(dir.path(path.Base(file.Name)), file.Name, false))
	}
	for _, m := range engine.Mounts(p.spec) {
		host.Mounts = append(host.Mounts, bind(filepath.Join(p.config.Workspace, m.Source), m.Target, m.Writable))
	}
	for target, source := range map[string]string{machine.LibsDir: p.config.Libs, machine.RefsDir: p.config.Refs} {
		if source != "" {
			host.Mounts = append(host.Mounts, bind(source, target, false))
		}
	}
	p.limit(host)
	if p.runtime.kernel == gVisorKernel {
		p.adaptToGVisor(host)
	}
	if covered := p.coverVolumes(host); len(covered) > 0 {
		r.Note(plan.Filesystem, "the image's volumes are empty and read-only: %s", strings.Join(covered, ", "))
	}
	return c
}

// limitScratch divides scratch space, since its parts cannot share a limit. /dev/shm gets a quarter, and an interactive
// home gets half.
func (p blueprint) limitScratch(host *container.HostConfig) {
	temp, home := "100%", "100%"
	host.ShmSize = p.info.MemTotal
	if total := int64(p.spec.Policy.Limits.Scratch); total != policy.Unlimited {
		host.ShmSize = max(total/4, 1) // a size of 0 would be none
		rest := total - host.ShmSize
		if p.spec.Interactive {
			home, rest = fmt.Sprint(max(total/2, 1)), rest-total/2
		}
		temp = fmt.Sprint(max(rest, 1))
	}
	host.Tmpfs[engine.Scratch] = "exec,mode=1777,size=" + temp
	if user := p.spec.Policy.User; p.spec.Interactive {
		host.Tmpfs[machine.HomeDir] = fmt.Sprintf("exec,mode=700,uid=%d,gid=%d,size=%s", user.UID, user.GID, home)
	}
}

func (p blueprint) limit(host *container.HostConfig) {
	limits := p.spec.Policy.Limits
	p.limitScratch(host)
	if limits.Memory != policy.Unlimited {
		host.Memory, host.MemorySwap = int64(limits.Memory), int64(limits.Memory)
	}
	if limits.Processes != policy.Unlimited {
		host.PidsLimit = new(int64(limits.Processes))
	}
	if p.spec.CPUs > 0 && p.info.CPUCfsQuota { // the engine refuses what is outside these bounds
		host.NanoCPUs = int64(min(max(p.spec.CPUs, 0.01), float64(p.info.NCPU)) * 1e9)
	}
	if p.spec.GPUs > 0 {
		host.DeviceRequests = []container.DeviceRequest{{Count: p.spec.GPUs, Capabilities: [][]string{{"gpu"}}}}
	}
}
