//go:build linux

package conformance_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

// In these tests the control is the same load under limits that it fits in. Every load ends by itself.

func limited(t *testing.T, limits policy.Limits) *hutch.Runner {
	return newRunner(t, policy.Policy{Limits: limits})
}

func wantLimit(t *testing.T, res *hutch.Result, code hutch.Code, status int, flag string) {
	t.Helper()
	wantError(t, res, code, status, flag)
	wantEqual(t, "killVerified", res.KillVerified, true)
}

func wantDenial(t *testing.T, res *hutch.Result, target string) {
	t.Helper()
	wantFailed(t, res)
	if !slices.ContainsFunc(res.Denials, func(d hutch.Denial) bool { return d.Target == target && d.Hint != "" }) {
		t.Errorf("no denial names %s: %+v; %s", target, res.Denials, describe(res))
	}
}

// This test is not parallel, since its script must start within the limit.
func TestTimeLimit(t *testing.T) {
	eachMode(t, policy.Policy{Limits: policy.Limits{Time: 700 * time.Millisecond}}, func(t *testing.T, in commander) {
		n := newNap()
		res := run(t, command(t, in, sh(`echo before; trap '' TERM; setsid sleep "$1" & sleep "$1"`, string(n))...))
		wantLimit(t, res, hutch.TimeLimit, 124, "limits.time")
		wantEqual(t, "output", res.Stdout, "before\n")
		wantEqual(t, "survivors", len(n.pids()), 0)
	})
}

func TestCPULimit(t *testing.T) {
	t.Parallel()
	const spin = `spin() { i=0; while [ $i -lt $1 ]; do i=$((i+1)); done; }; `
	for name, script := range map[string]string{
		"one process":    spin + `spin 10000000`,
		"short children": spin + `for n in $(seq 2000); do (spin 5000); done`,
		"orphans":        spin + `for n in $(seq 1000); do (spin 5000 &) | cat; done`,
	} {
		t.Run(name, func(t *testing.T) {
			res := run(t, command(t, limited(t, policy.Limits{CPU: 200 * time.Millisecond}), sh(script)...))
			wantLimit(t, res, hutch.CPULimit, 124, "limits.cpu")
			if res.Usage.CPUMs < 200 {
				t.Errorf("the usage is %+v", res.Usage)
			}
		})
	}
	succeeds(t, limited(t, policy.Limits{CPU: 200 * time.Millisecond}), "sleep", "0.3")
}

func TestMemoryLimit(t *testing.T) {
	t.Parallel()
	roomy, tight := limited(t, policy.Limits{Memory: 512 * policy.MiB}), limited(t, policy.Limits{Memory: 96 * policy.MiB})
	for name, script := range map[string]string{
		"private": `"$1" probe hog private 128 $2s`, "shared": `"$1" probe hog shared 128 $2s`,
		"memfd": `"$1" probe hog memfd 128 $2s`, "System V": `"$1" probe hog sysv 128 $2s`,
		"scratch files":  `head -c 128M /dev/zero > /tmp/file; sleep $2`,
		"many processes": `for i in 1 2 3 4; do "$1" probe hog private 32 $2s & done; wait`,
	} {
		t.Run(name, func(t *testing.T) {
			if name == "System V" || name == "scratch files" {
				needsNamespaces(t)
			}
			load := func(r *hutch.Runner, seconds string) *hutch.Result {
				s := open(t, r)
				succeeds(t, s, probe("nothing")...) // binds the test binary
				return run(t, command(t, s, sh(script, self, seconds)...))
			}
			wantOK(t, load(roomy, "0"))
			wantLimit(t, load(tight, "20"), hutch.MemoryLimit, 137, "limits.memory")
		})
	}
	res := run(t, command(t, tight, probe("hog", "private", "128", "20s")...))
	wantLimit(t, res, hutch.MemoryLimit, 137, "limits.memory")
	if res.Usage.PeakMemoryBytes < 64<<20 {
		t.Errorf("the usage is %+v", res.Usage)
	}
}

func TestMemoryLimitCountsOnlyRealUse(t *testing.T) {
	t.Parallel()
	r := limited(t, policy.Limits{Memory: 256 * policy.MiB})
	succeeds(t, r, probe("hog", "reserved", "65536", "100ms")...)
	succeeds(t, r, probe("hog", "spawning", "150", "1s")...)
	if !bare {
		succeeds(t, r, probe("hog", "sysv", "150", "200ms")...)
	}
}

func TestProcessLimit(t *testing.T) {
	t.Parallel()
	const fork = `for i in $(seq 40); do sleep "$1" & done; wait`
	succeeds(t, limited(t, policy.Limits{Processes: 64}), sh(fork, "0.2")...)
	eachMode(t, policy.Policy{Limits: policy.Limits{Processes: 16}}, func(t *testing.T, in commander) {
		n := newNap()
		wantLimit(t, run(t, command(t, in, sh(fork, string(n))...)), hutch.ProcessLimit, 137, "limits.processes")
		wantEqual(t, "survivors", len(n.pids()), 0)
	})
}

func TestProcessLimitCountsThreads(t *testing.T) {
	t.Parallel()
	succeeds(t, limited(t, policy.Limits{Processes: 128}), probe("threads", "40", "100ms")...)
	s := open(t, limited(t, policy.Limits{Processes: 24}))
	wantLimit(t, run(t, command(t, s, probe("threads", "40", "20s")...)), hutch.ProcessLimit, 137, "limits.processes")
}

func TestProcessLimitLeavesOutHutchsOwn(t *testing.T) {
	t.Parallel()
	eachMode(t, policy.Policy{Limits: policy.Limits{Processes: 1}}, func(t *testing.T, in commander) {
		succeeds(t, in, "sleep", "0.1")
		rounds := 100
		if testing.Short() {
			rounds = 5
		}
		for range rounds {
			succeeds(t, in, "true")
		}
	})
}

func TestOpenFilesLimit(t *testing.T) {
	t.Parallel()
	many := append([]string{"paste"}, slices.Repeat([]string{"/dev/null"}, 40)...)
	succeeds(t, limited(t, policy.Limits{OpenFiles: 64}), many...)
	r := limited(t, policy.Limits{OpenFiles: 32})
	wantDenial(t, run(t, command(t, r, many...)), "openFiles")
	blocked(t, r, sh("ulimit -n 64")...)
}

func TestFileSizeLimit(t *testing.T) {
	t.Parallel()
	dir := tree(t, "")
	p := writable(dir)
	p.Limits.FileSize = policy.MiB
	r := newRunner(t, p)
	succeeds(t, r, shIn(dir, "head -c 1M /dev/zero > file")...)
	wantDenial(t, run(t, command(t, r, shIn(dir, "head -c 2M /dev/zero > file")...)), "fileSize")
	wantEqual(t, "size", len(content(t, dir+"/file")), 1<<20)
}

func TestScratchLimit(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	fill := sh(`for d in ~ /tmp /dev/shm; do head -c 3M /dev/zero > $d/file; done`)
	litter := sh(`cd /tmp; seq 8000 | xargs touch`)
	roomy, tight := limited(t, policy.Limits{Scratch: 32 * policy.MiB}), limited(t, policy.Limits{Scratch: 8 * policy.MiB})
	for _, load := range [][]string{fill, litter} {
		succeeds(t, roomy, load...)
		wantDenial(t, run(t, command(t, tight, load...)), "scratch")
	}
}

func TestOutputLimit(t *testing.T) {
	t.Parallel()
	r := limited(t, policy.Limits{Output: 1000})
	if res := run(t, command(t, r, "head", "-c", "1000", "/dev/zero")); !res.OK || res.OutputTruncated || len(res.Stdout) != 1000 {
		t.Errorf("output that just fits: %s", describe(res))
	}
	res := run(t, command(t, r, sh(`echo before; head -c 1M /dev/zero; sleep 20`)...))
	wantLimit(t, res, hutch.OutputLimit, 137, "limits.output")
	if !res.OutputTruncated || len(res.Stdout) != 1000 || !strings.HasPrefix(res.Stdout, "before\n") {
		t.Errorf("want the first 1000 bytes, got %d: %s", len(res.Stdout), describe(res))
	}
	res = run(t, command(t, r, sh(`head -c 600 /dev/zero; head -c 600 /dev/zero >&2; sleep 20`)...))
	wantLimit(t, res, hutch.OutputLimit, 137, "limits.output")
	wantEqual(t, "bytes of both streams", len(res.Stdout)+len(res.Stderr), 1000)
}

type counter int

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}

// This test is not parallel, since it counts what the whole process allocates.
func TestOutputFloodDoesNotGrowTheHost(t *testing.T) {
	long(t)
	cmd := command(t, limited(t, policy.Limits{Output: policy.Unlimited}), "head", "-c", "256M", "/dev/zero")
	var seen counter
	var before, after runtime.MemStats
	cmd.Stdout = &seen
	runtime.ReadMemStats(&before)
	wantOK(t, run(t, cmd))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; seen != 256<<20 || allocated > 64<<20 {
		t.Errorf("passing on %d bytes allocated %d", seen, allocated)
	}
}
