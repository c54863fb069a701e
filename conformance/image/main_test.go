//go:build linux

// Package image_test holds a run in an image to what a run on the host's system promises. Its tests share a store.
package image_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	store, err := os.MkdirTemp("", "hutch-images-")
	if err == nil {
		err = os.Setenv(layer.Variable, store)
	}
	if err != nil {
		panic(err)
	}
	status := m.Run()
	_ = exec.Command("chmod", "-R", "u+rwX", store).Run() // overlayfs leaves directories of mode 0
	_ = os.RemoveAll(store)
	os.Exit(status)
}

var (
	check = testenv.Check
	names atomic.Int32

	making  sync.Mutex
	busybox testimage.Image
)

func newName() string { return fmt.Sprint("test", names.Add(1)) }

// base gives BusyBox, with a layer of the entries if there are any.
func base(t *testing.T, entries ...testimage.Entry) testimage.Image {
	t.Helper()
	making.Lock()
	defer making.Unlock()
	if busybox.Layers == nil {
		busybox = testimage.Busybox(t)
	}
	if len(entries) == 0 {
		return busybox
	}
	return busybox.With(t, entries...)
}

// stored puts an image in the store, and gives the options that run in it.
func stored(t *testing.T, image testimage.Image) hutch.SessionOptions {
	t.Helper()
	name := newName()
	image.Add(t, name)
	return hutch.SessionOptions{Image: name}
}

func asRoot(options hutch.SessionOptions) hutch.SessionOptions {
	options.AsRoot = true
	return options
}

func drafted(options hutch.SessionOptions) hutch.SessionOptions {
	options.Draft = newName()
	return options
}

func newRunner(t *testing.T, p policy.Policy, options ...hutch.Option) *hutch.Runner {
	t.Helper()
	p.Limits.Time = time.Minute // only turns a hang into a failure
	r, err := hutch.New(p, options...)
	check(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func writable(dirs ...string) policy.Policy { return policy.Policy{Files: policy.Files{Write: dirs}} }

// run gives the Result of a command, however it ends.
func run(t *testing.T, r *hutch.Runner, options hutch.SessionOptions, argv ...string) *hutch.Result {
	cmd := r.Command(t.Context(), argv[0], argv[1:]...)
	cmd.SessionOptions = options
	res, _ := cmd.Run()
	return res
}

// sh runs a script, with args from $1 on.
func sh(t *testing.T, r *hutch.Runner, options hutch.SessionOptions, script string, args ...string) *hutch.Result {
	return run(t, r, options, append([]string{"sh", "-ec", script, "sh"}, args...)...)
}

func describe(res *hutch.Result) string {
	return fmt.Sprintf("status %d, error %v, stdout %.2000q, stderr %.2000q", res.ExitCode, res.Error, res.Stdout, res.Stderr)
}

// prints requires that a command has succeeded, and printed these words.
func prints(t *testing.T, res *hutch.Result, want string) {
	t.Helper()
	if !res.OK || strings.Join(strings.Fields(res.Stdout), " ") != want {
		t.Fatalf("want %q, got %s", want, describe(res))
	}
}

// denied requires that a command has started, and has given up by itself.
func denied(t *testing.T, res *hutch.Result) {
	t.Helper()
	if res.Error != nil || res.ExitCode == 0 || res.ExitCode == 126 || res.ExitCode == 127 {
		t.Errorf("the probe should have run and been denied: %s", describe(res))
	}
}

func refused(t *testing.T, res *hutch.Result, words string) {
	t.Helper()
	if res.Error == nil || !strings.Contains(res.Error.Message, words) {
		t.Fatalf("want an error that mentions %q, got %s", words, describe(res))
	}
}

func hasNote(res *hutch.Result, words string) bool {
	return strings.Contains(fmt.Sprint(res.Sandbox.Notes), words)
}

// outside runs a script in dir without a sandbox, and gives the words that it printed. It must succeed.
func outside(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	return strings.Join(strings.Fields(testenv.Output(t, cmd)), " ")
}

// tree makes a directory, and runs script in it. It is not in /tmp, which the guest has as scratch space, so that its
// mount point lies in the image.
func tree(t *testing.T, script string) string {
	t.Helper()
	dir, err := os.MkdirTemp("/var/tmp", "hutch-image-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	dir, err = filepath.EvalSymlinks(dir)
	check(t, err)
	outside(t, dir, script)
	return dir
}
