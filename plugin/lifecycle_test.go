package plugin_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
)

func wantState(t *testing.T, p *plugin.Plugin, want plugin.State) {
	t.Helper()
	if got := p.Status().State; got != want {
		t.Fatalf("the plugin is %s, want %s", got, want)
	}
}

func TestLazyLoad(t *testing.T) {
	r := newRigUnder(t, policy.Default(), plugin.Config{}, hutch.WithPool(2))
	p := r.load(folder(t, "p", "embedded", common), plugin.Options{Lazy: true})
	wantState(t, p, plugin.StateIdle)
	if !slices.Contains(p.Status().Hooks, "count") {
		t.Fatalf("the hooks are %v", p.Status().Hooks)
	}
	testenv.Eventually(t, "the process to go", func() bool { return len(guests(os.Getpid())) == 0 })
	var first sync.WaitGroup
	for range 20 {
		first.Go(func() { call(t, p, "count", nil) })
	}
	first.Wait()
	call(t, p, "count", nil).is("21")
	if n := len(guests(os.Getpid())); n != 1 {
		t.Errorf("%d processes run, want 1", n)
	}
	p.Unload()
	r.awaitEvents(plugin.EventLoaded, plugin.EventStarted, plugin.EventUnloaded)
}

func TestIdlePluginIsRetired(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{Limits: plugin.Limits{Idle: 50 * time.Millisecond}})
	p := r.load(folder(t, "p", "embedded", common), plugin.Options{Lazy: true})
	v, done := begin(t.Context(), t, p, "gate")
	call(t, p, "count", nil).is("1")
	time.Sleep(150 * time.Millisecond) // a call in flight is not idleness
	call(t, p, "count", nil).is("2")
	close(v.open)
	(<-done).is(`"VERSION"`)
	r.awaitEvents(plugin.EventLoaded, plugin.EventStarted, plugin.EventRetired)
	call(t, p, "count", nil).is("1")
}

func TestReload(t *testing.T) {
	each(t, javaScript, func(t *testing.T, runtime string) {
		r := newRig(t, plugin.Config{})
		dir := folder(t, "p", runtime, `export { default } from "./lib.js"`)
		write(t, dir, "lib.js", versioned("one"))
		p := r.load(dir, plugin.Options{})
		v, old := begin(t.Context(), t, p, "gate")
		write(t, dir, "lib.js", versioned("two"))
		testenv.Check(t, p.Reload(t.Context()))
		call(t, p, "version", nil).is(`"two"`)
		close(v.open)
		(<-old).is(`"one"`)

		write(t, dir, "lib.js", "export default {")
		wantError(t, p.Reload(t.Context()), plugin.Exception, "lib.js:1:")
		write(t, dir, "manifest.json", manifest("other", runtime))
		wantError(t, p.Reload(t.Context()), plugin.Invalid, "has changed")
		call(t, p, "version", nil).is(`"two"`)
		call(t, p, "exit", nil).fails(plugin.Crashed, "process.exit(3)")
		call(t, p, "version", nil).is(`"two"`) // although the folder is broken
		r.awaitEvents(plugin.EventLoaded, plugin.EventReloaded, plugin.EventReloadFailed, plugin.EventReloadFailed, plugin.EventCrashed, plugin.EventStarted)
	})
}

func TestOldVersionServesDuringReload(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{})
	dir := folder(t, "p", "embedded", versioned("one"))
	p := r.load(dir, plugin.Options{})
	write(t, dir, "main.js", `console.log("loading"); await new Promise(() => {}); export default {}`)
	ctx, cancel := context.WithCancel(t.Context())
	reloaded := make(chan error)
	go func() { reloaded <- p.Reload(ctx) }()
	r.awaitLog("text=loading")
	call(t, p, "version", nil).is(`"one"`)
	cancel()
	wantError(t, <-reloaded, plugin.Canceled, "")
	call(t, p, "version", nil).is(`"one"`)
}

func TestReplacedProcessSettlesOnlyItsOwnCalls(t *testing.T) {
	t.Parallel()
	dir := folder(t, "p", "embedded", `export default { async gate(api) { await api.pass(); process.exit(1) } }`)
	p := newRig(t, plugin.Config{}).load(dir, plugin.Options{})
	first, old := begin(t.Context(), t, p, "gate")
	write(t, dir, "main.js", versioned("two"))
	testenv.Check(t, p.Reload(t.Context()))
	second, current := begin(t.Context(), t, p, "gate") // it has the same number in its own process
	close(first.open)
	(<-old).fails(plugin.Crashed, "")
	if s := p.Status(); s.Crashes != 0 || s.Calls != 1 {
		t.Errorf("the status is %+v", s)
	}
	close(second.open)
	(<-current).is(`"two"`)
}

func TestWatch(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{})
	dir := folder(t, "p", "embedded", versioned("one"))
	p := r.load(dir, plugin.Options{})
	var watching sync.WaitGroup
	watching.Go(func() { p.Watch(t.Context()) })
	write(t, dir, "main.js", "export default {")
	r.awaitLog("plugin reload failed")
	call(t, p, "version", nil).is(`"one"`)
	write(t, dir, "main.js", versioned("two"))
	testenv.Eventually(t, "the reload", func() bool { return call(t, p, "version", nil).value == `"two"` })
	p.Unload()
	watching.Wait()
}

func TestCrashesDegrade(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{})
	dir := folder(t, "p", "embedded", common)
	p := r.load(dir, plugin.Options{})
	_, neighbour := begin(t.Context(), t, p, "gate")
	for range 3 {
		call(t, p, "count", nil).is("1") // a healthy start does not forgive
		call(t, p, "exit", nil).fails(plugin.Crashed, "process.exit(3)")
	}
	(<-neighbour).fails(plugin.Crashed, "process.exit(3)")
	call(t, p, "count", nil).fails(plugin.Degraded, "crashed 3 times in 1m")
	if s := p.Status(); s.State != plugin.StateDegraded || s.Crashes != 3 || s.LastCrash == nil || s.DegradedUntil.IsZero() {
		t.Errorf("the status is %+v", s)
	}
	r.awaitEvents(plugin.EventLoaded, plugin.EventCrashed, plugin.EventStarted, plugin.EventCrashed, plugin.EventStarted, plugin.EventCrashed, plugin.EventDegraded)
	p.Unload()

	p = r.load(dir, plugin.Options{Limits: plugin.Limits{Crashes: 1, CrashWindow: 200 * time.Millisecond}})
	call(t, p, "exit", nil).fails(plugin.Crashed, "")
	testenv.Eventually(t, "the window to pass", func() bool { return call(t, p, "count", nil).err == nil })
}

func TestUnload(t *testing.T) {
	r := newRig(t, plugin.Config{})
	var plugins []*plugin.Plugin
	for _, id := range []string{"a", "b", "c"} {
		plugins = append(plugins, r.load(folder(t, id, "embedded", common), plugin.Options{}))
	}
	_, err := r.Load(t.Context(), folder(t, "a", "embedded", common), plugin.Options{})
	wantError(t, err, plugin.Invalid, "is taken")
	_, inFlight := begin(t.Context(), t, plugins[0], "gate")
	r.UnloadAll("b")
	(<-inFlight).fails(plugin.Unloaded, "")
	call(t, plugins[2], "count", nil).fails(plugin.Unloaded, "")
	wantError(t, plugins[2].Reload(t.Context()), plugin.Unloaded, "")
	wantState(t, plugins[0], plugin.StateUnloaded)
	call(t, r.Plugin("b"), "count", nil).is("1")
	if !slices.Equal(r.Plugins(), plugins[1:2]) || r.Plugin("a") != nil || len(guests(os.Getpid())) != 1 {
		t.Errorf("%d plugins and %d processes are left, want 1", len(r.Plugins()), len(guests(os.Getpid())))
	}
	_ = r.Close()
	if len(guests(os.Getpid())) != 0 {
		t.Error("a process outlived Close")
	}
	_, err = r.Load(t.Context(), folder(t, "d", "embedded", common), plugin.Options{})
	wantError(t, err, plugin.Unloaded, "closed")
}

const hostVariable = "HUTCH_TEST_PLUGIN_HOST"

// beHost loads a plugin, says so, and exits without closing anything once its stdin has ended.
func beHost(dir string) {
	runner, _ := hutch.New(policy.Default())
	host, _ := plugin.NewHost(runner, plugin.Config{})
	_, err := host.Load(context.Background(), dir, plugin.Options{})
	fmt.Println(err)
	_, _ = os.Stdin.Read(make([]byte, 1))
	os.Exit(0)
}

func TestPluginsDieWithTheirHost(t *testing.T) {
	for _, killed := range []bool{false, true} {
		host := exec.Command(must(os.Executable())(t))
		host.Env = append(os.Environ(), hostVariable+"="+folder(t, "p", "embedded", `setTimeout(() => { for (;;); }, 50); export default { a() {} }`))
		stdin, stdout := must(host.StdinPipe())(t), must(host.StdoutPipe())(t)
		testenv.Check(t, host.Start())
		line, _ := bufio.NewReader(stdout).ReadString('\n')
		running := guests(host.Process.Pid)
		if killed {
			_ = host.Process.Kill()
		}
		_ = stdin.Close()
		_ = host.Wait()
		if line != "<nil>\n" || len(running) != 1 {
			t.Fatalf("the host said %q, and had %d plugins", line, len(running))
		}
		testenv.Eventually(t, "the plugin to die", func() bool { return !isGuest(running[0]) })
	}
}
