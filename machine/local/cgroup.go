//go:build linux

package local

import (
	"context"
	"os/exec"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/cgroup"
)

// startIn starts a keeper among the cgroups of home, which may be nil. Where those are another service's, the
// keeper is then out of reach of whatever is done to this one.
func startIn(home *cgroup.Home, newKeeper func() *exec.Cmd) (*exec.Cmd, error) {
	if home != nil {
		if leaf := home.OpenLeaf(); leaf != nil {
			defer func() { _ = leaf.Close() }()
			keeper := newKeeper()
			keeper.SysProcAttr.UseCgroupFD, keeper.SysProcAttr.CgroupFD = true, int(leaf.Fd())
			if keeper.Start() == nil {
				return keeper, nil
			}
			// A filter may refuse clone3. The keeper is refused it too, and says so in the machine's report.
		}
	}
	keeper := newKeeper()
	return keeper, keeper.Start()
}

// removeCgroups removes what a keeper that was killed could not. Its sandbox takes a moment to die after it.
// What stays beyond that is left to the sweep of the next keeper.
func (f folder) removeCgroups(ctx context.Context) {
	const patience = 5 * time.Second
	var keeper identity
	if f.read(pidFile, &keeper) != nil || keeper.PID <= 0 {
		return
	}
	home, err := cgroup.Acquire()
	if err != nil {
		return
	}
	defer home.Release()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !home.SweepAfter(keeper.PID) {
		if pause(ctx) != nil {
			return
		}
	}
}
