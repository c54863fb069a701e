//go:build linux

package agent

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/control"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/cgroup"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

func (c *Container) serveControls(table rpc.Table, config Config) {
	control.Network.Handle(table, func(context.Context, control.Rules) (rpc.None, error) {
		const text = "a container's network rules are fixed when it is made, since they are enforced out of its agent's reach; " +
			"make a new sandbox with those rules, or use the local back end"
		return rpc.None{}, rpc.Refuse(http.StatusNotImplemented, text)
	})
	control.ServeMetrics(table, containerGauge{"/sys/fs/cgroup", config.Dir}, config.Interactive)
}

// containerGauge is a [control.Gauge] that counts the agent too, as the container's limits do.
type containerGauge struct {
	group cgroup.Mounted
	dir   string
}

func (g containerGauge) CPU() time.Duration {
	cpu := g.group.CPU()
	if cpu == 0 {
		cpu, _ = familyUsage()
	}
	return cpu
}

func (g containerGauge) Measure() control.Sample {
	sample := control.Sample{
		CPUCount:   min(cmp.Or(g.group.Processors(), runtime.NumCPU()), runtime.NumCPU()),
		MemoryUsed: g.group.Memory(), MemoryTotal: control.MemoryTotal(g.group.MemoryLimit()),
	}
	if sample.MemoryUsed == 0 {
		_, sample.MemoryUsed = familyUsage()
	}
	var fs unix.Statfs_t
	if unix.Statfs(g.dir, &fs) == nil {
		sample.DiskUsed, sample.DiskTotal = int64(fs.Blocks-fs.Bfree)*fs.Bsize, int64(fs.Blocks)*fs.Bsize
	}
	return sample
}

// familyUsage adds up this process and its descendants, where no cgroup does.
func familyUsage() (cpu time.Duration, memory int64) {
	for _, pid := range append(procfs.Descendants(os.Getpid()), os.Getpid()) {
		stat, _ := procfs.StatOf(pid)
		cpu, memory = cpu+stat.CPU+stat.ReapedCPU, memory+stat.ResidentPages*int64(os.Getpagesize())
	}
	return cpu, memory
}
