package docker

import (
	"context"
	"fmt"
	"strings"

	"github.com/moby/moby/api/types/container"

	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/engine"
	"github.com/hutch-sandbox/hutch/policy"
)

// judgeGVisor reports what differs under gVisor.
func judgeGVisor(r *engine.Report, spec machine.Spec, rt runtime) {
	limits := spec.Policy.Limits
	r.Mechanisms[plan.Privilege] += ", gVisor's kernel"
	if rt.hasFlag("ignore-cgroups") && (limits.Memory != policy.Unlimited || spec.CPUs > 0) {
		r.Downgrade(plan.Resources, "the runtime %s has --ignore-cgroups, so nothing limits memory or cpus; take that flag out of its runtimeArgs", rt.name)
	}
	r.Note(plan.Resources, "under gVisor, a command that passes the limit on memory ends the whole machine")
	r.Note(plan.Resources, "under gVisor, output that has not been collected counts as memory, and has room for %s", units.FormatSize(gVisorSpool(limits)))
	r.Note(plan.Privilege, "under gVisor, a command can open the agent's pipes, and can stop the agent, which then keeps no time limit")
}

// gVisorSpool is the size of a spool that is in memory.
func gVisorSpool(limits policy.Limits) int64 {
	if limits.Memory == policy.Unlimited {
		return int64(policy.GiB)
	}
	return int64(min(limits.Memory/8, policy.GiB))
}

// adaptToGVisor changes a container's limits to those that work there.
func (p blueprint) adaptToGVisor(host *container.HostConfig) {
	limits := p.spec.Policy.Limits
	// Commands can open what the agent has open, through /proc/1/fd, so a spool on the host's disk would be
	// theirs to fill.
	host.Tmpfs[p.spool()] = fmt.Sprintf("mode=1777,size=%d", gVisorSpool(limits))
	if limits.Processes == policy.Unlimited {
		return
	}
	// The cgroup counts gVisor's own threads, and gVisor crashes if it is refused one. So the limit is an
	// rlimit, which it counts for this machine alone, and the cgroup only stands well behind that.
	processes := int64(limits.Processes)
	host.Ulimits = []*container.Ulimit{{Name: "nproc", Soft: processes, Hard: processes}}
	host.PidsLimit = new(min(4*processes+256+8*int64(p.info.NCPU), maxPids))
}

// maxPids is the highest limit that the pids controller accepts.
const maxPids = 1 << 22

// gVisorCure is for a start that failed for want of either flag.
func (r runtime) gVisorCure() string {
	return fmt.Sprintf(`give the runtime %s "runtimeArgs": ["--host-uds=create", "--network=none"] in the engine's daemon.json`, r.name)
}

// hiddenSocket is final if the agent listens on a socket that exists only inside gVisor, and otherwise nil.
func (p blueprint) hiddenSocket(ctx context.Context) error {
	listening := strings.Contains(p.lastWords(ctx, p.name), "msg=listening") // which it says after making the socket
	if !listening || p.folder(p.name).hasSocket() {
		return nil
	}
	return engine.Errorf(machine.StartFailed, "the machine did not start: gVisor keeps the agent's socket from the host; %s", p.runtime.gVisorCure())
}
