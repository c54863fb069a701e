package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
)

// TestStress is meant for the race detector: go test -race -run Stress ./plugin
func TestStress(t *testing.T) {
	const plugins, workers, steps, seed = 50, 16, 50, 1
	const source = `export default {
		async tag(api, n) { api.logInfo(n); if (n % 4 === 0) await new Promise((r) => setTimeout(r, 3)); return [n, await api.who()] },
		exit() { process.exit(1) },
	}`
	census := func() [3]int {
		return [3]int{runtime.NumGoroutine(), testenv.Descriptors(t), len(procfs.Descendants(os.Getpid()))}
	}
	warm := newRig(t, plugin.Config{}) // what a program sets up once is no leak
	warm.start("embedded", source)
	_, _ = warm.Close(), warm.runner.Close()
	before := census()

	r := newRig(t, plugin.Config{Limits: plugin.Limits{Crashes: 1000}})
	var loaded []*plugin.Plugin
	for i := range plugins {
		options := plugin.Options{Lazy: i%3 == 0}
		if i%5 == 0 {
			options.Limits.Idle = 200 * time.Millisecond
		}
		loaded = append(loaded, r.load(folder(t, fmt.Sprint("p", i), "embedded", source), options))
	}

	var calls, values, failures, kills atomic.Int64
	tolerate := func(err error, codes ...plugin.Code) {
		if failure, ok := errors.AsType[*plugin.Error](err); err != nil && (!ok || !slices.Contains(codes, failure.Code)) {
			t.Errorf("an unexpected error: %#v", err)
		}
	}
	tag := func(ctx context.Context, p *plugin.Plugin, n int) {
		calls.Add(1)
		value, err := p.Call(ctx, "tag", n, newVisitor(fmt.Sprint(n)))
		if string(value) == fmt.Sprintf(`[%d,"%d"]`, n, n) && err == nil {
			values.Add(1)
		} else if value == nil && err != nil {
			failures.Add(1)
		}
		if ctx.Err() == nil {
			tolerate(err, plugin.Crashed, plugin.Unavailable) // a kill may fall into a start
		}
	}
	var working sync.WaitGroup
	for w := range workers {
		random := rand.New(rand.NewPCG(seed, uint64(w)))
		working.Go(func() {
			for step := range steps {
				p, n := loaded[random.IntN(plugins)], w*steps+step
				switch dice := random.IntN(100); {
				case dice < 2:
					if killGuest(random.Uint32()) {
						kills.Add(1)
					}
				case dice < 4:
					tolerate(call(t, p, "exit", nil).err, plugin.Crashed, plugin.Unavailable)
				case dice < 7:
					tolerate(p.Reload(t.Context()), plugin.Crashed, plugin.Unavailable)
				case dice < 17:
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(3000))*time.Microsecond)
					tag(ctx, p, n)
					cancel()
				default:
					tag(t.Context(), p, n)
				}
			}
		})
	}
	working.Wait()
	t.Logf("%d calls gave %d values and %d errors, among %d kills", calls.Load(), values.Load(), failures.Load(), kills.Load())
	if values.Load()+failures.Load() != calls.Load() || values.Load() < calls.Load()/2 || kills.Load() == 0 {
		t.Error("a call got another's answer, too few succeeded, or nothing was killed")
	}
	for _, p := range loaded {
		testenv.Eventually(t, p.ID()+" to serve", func() bool { return call(t, p, "tag", 1, newVisitor("")).err == nil })
		if n := p.Status().Calls; n != 0 {
			t.Errorf("%s has %d calls in flight", p.ID(), n)
		}
	}

	_, _ = r.Close(), r.runner.Close()
	defer func() { t.Logf("goroutines, descriptors and processes: %v before, %v after", before, census()) }()
	testenv.Eventually(t, "everything to be released", func() bool {
		after := census()
		return after[0] <= before[0] && after[1] <= before[1] && after[2] <= before[2]
	})
}

// killGuest kills one of this process's own plugins.
func killGuest(choice uint32) bool {
	running := guests(os.Getpid())
	return len(running) > 0 && testenv.Signal(running[choice%uint32(len(running))], os.Kill) == nil
}
