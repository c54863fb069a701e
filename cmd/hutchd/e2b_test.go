//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

// e2bTool gives the path of something that .ci/install has installed for these tests.
func e2bTool(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(cmp.Or(os.Getenv("HUTCH_TEST_E2B"), "/opt/hutch-ci/e2b"), name)
	if _, err := os.Stat(path); err != nil {
		testenv.Lacks(t, "%s, for the cases of E2B's SDKs; run .ci/install, or name its folder e2b in HUTCH_TEST_E2B", path)
	}
	return path
}

// e2bSDK is a release of the npm packages, and the Node.js that gets it.
type e2bSDK struct{ node, modules string }

func newestSDK(t *testing.T) e2bSDK {
	return e2bSDK{e2bTool(t, "node/bin/node"), e2bTool(t, "node22/node_modules")}
}

func withEachSDK(t *testing.T, test func(*testing.T, e2bSDK)) {
	t.Parallel()
	t.Run("Node22", func(t *testing.T) {
		t.Parallel()
		test(t, newestSDK(t))
	})
	t.Run("Node20", func(t *testing.T) {
		t.Parallel()
		test(t, e2bSDK{testenv.Program(t, "node"), e2bTool(t, "node20/node_modules")})
	})
}

var somePassed = regexp.MustCompile(`(?m) pass [1-9]\d*$`)

// run runs the cases in a file of testdata/e2b against d. settings are NAME=VALUE, for their environment.
func (s e2bSDK) run(t *testing.T, d *daemon, file string, settings ...string) {
	t.Helper()
	s.runWithEvents(t, d, file, func(event string) { t.Fatalf("%s asks for a %s", file, event) }, settings...)
}

// runWithEvents lets the cases ask for an event, by a line on descriptor 3. A byte on stdin says that it has happened.
func (s e2bSDK) runWithEvents(t *testing.T, d *daemon, file string, cause func(event string), settings ...string) {
	t.Helper()
	dir := t.TempDir() // where imports find this release
	asked, asks, err := os.Pipe()
	testenv.Check(t, err, os.CopyFS(dir, os.DirFS("testdata/e2b")), os.Symlink(s.modules, dir+"/node_modules"))
	defer func() { _ = asked.Close() }()

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var output strings.Builder
	// The interpreter's SDK leaves a minute's timer behind each error, which node would wait for.
	const script = `eval "$("$0" env)" && exec "$1" --test-force-exit --test-reporter=spec "$2"`
	cmd := exec.CommandContext(ctx, "sh", "-c", script, testenv.Binary(t, "hutch"), s.node, file)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = dir, &output, &output, []*os.File{asks}, time.Second
	cmd.Env = append(cleanEnvironment(), "HOME="+dir, "HUTCH_URL="+d.URL, "HUTCH_TOKEN="+token, "E2B_DOMAIN=localhost")
	cmd.Env = append(cmd.Env, settings...)
	answers, err := cmd.StdinPipe()
	testenv.Check(t, err, cmd.Start(), asks.Close())
	for events := bufio.NewScanner(asked); events.Scan(); {
		cause(events.Text())
		_, _ = answers.Write([]byte{'\n'}) // Wait tells of a node that has ended
	}
	if err := cmd.Wait(); err != nil || !somePassed.MatchString(output.String()) {
		t.Errorf("%s: %v\n%s", file, err, &output)
	} else {
		t.Log(&output)
	}
}

// TestE2B has the cases that need nothing but a hutchd with no flags.
func TestE2B(t *testing.T) {
	withEachSDK(t, func(t *testing.T, sdk e2bSDK) {
		for _, name := range []string{"commands", "files", "interpreter", "previews", "pausing", "absent"} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				sdk.run(t, newInstallation(t).start(), name+".mjs")
			})
		}
	})
}

func TestE2BLifeCycle(t *testing.T) {
	withEachSDK(t, func(t *testing.T, sdk e2bSDK) {
		const other = "the-token-of-another"
		i := newInstallation(t)
		tenants := filepath.Join(i.data, "tenants")
		testenv.Check(t, os.WriteFile(tenants, []byte("tenants: {other: {tokens: ["+other+"]}}"), 0o600))
		sdk.run(t, i.start("--tenants="+tenants), "lifecycle.mjs", "OTHER_KEY="+other)
	})
}

func TestE2BLimits(t *testing.T) {
	withEachSDK(t, func(t *testing.T, sdk e2bSDK) {
		sdk.run(t, newInstallation(t).start("--max-tenant-machines=2", "--memory=256MiB", "--scratch=16MiB"), "limits.mjs")
	})
}

func TestE2BNetwork(t *testing.T) {
	withEachSDK(t, func(t *testing.T, sdk e2bSDK) {
		var servers []string
		for n := range 3 { // the SDKs' rules have no ports, so each has an address of its own
			listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.%d:0", n+2))
			testenv.Check(t, err)
			greet := func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, listener.Addr()) }
			server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(greet)}}
			server.Start()
			t.Cleanup(server.Close)
			servers = append(servers, listener.Addr().String())
		}
		d := newInstallation(t).start("--allow-net="+servers[0], "--allow-net="+servers[1])
		sdk.run(t, d, "network.mjs", "SERVERS="+strings.Join(servers, " "))
	})
}

func TestE2BSurvivesItsServer(t *testing.T) {
	withEachSDK(t, func(t *testing.T, sdk e2bSDK) {
		i := newInstallation(t)
		d := i.start()
		sdk.runWithEvents(t, d, "crash.mjs", func(event string) {
			if event == "restart" {
				d.stop(syscall.SIGTERM)
			} else {
				d.stop(syscall.SIGKILL)
			}
			for _, dir := range i.machines() {
				if event == "reboot" && signalKeeper(dir, os.Kill) == nil {
					testenv.Eventually(t, "a keeper's end", func() bool { return !alive(dir) })
				}
			}
			d = i.start("--listen=" + strings.TrimPrefix(d.URL, "http://"))
		})
	})
}

func TestE2BInAnImage(t *testing.T) {
	registry, _ := emptyRegistry(t)
	store, name := filepath.Join(t.TempDir(), "store"), registry+"/debian:1"
	testimage.Debian(t).With(t, testimage.File("etc/marker", "of the image\n")).AddTo(t, store, name)
	withEachSDK(t, func(t *testing.T, sdk e2bSDK) {
		sdk.run(t, newInstallation(t).start("HUTCH_STORE="+store, "--image="+name, "--allow-as-root"), "image.mjs", "IMAGE="+name)
	})
}

// TestStockPrograms has the name by which CI leaves out what needs .ci/install-programs.
func TestStockPrograms(t *testing.T) {
	bin := cmp.Or(os.Getenv("HUTCH_TEST_NOTEBOOK"), "/opt/hutch-ci/programs/python/bin")
	if _, err := os.Stat(bin + "/ipython"); err != nil {
		testenv.Lacks(t, "a Python with IPython, matplotlib and pandas; run .ci/install-programs, or set HUTCH_TEST_NOTEBOOK to the folder of one")
	}
	withEachSDK(t, func(t *testing.T, sdk e2bSDK) {
		sdk.run(t, newInstallation(t).start("--read="+filepath.Dir(bin)), "charts.mjs", "PYTHON_BIN="+bin)
	})
}

func TestE2BThroughMastra(t *testing.T) {
	t.Parallel()
	newestSDK(t).run(t, newInstallation(t).start(), "mastra.mjs")
}

func TestE2BViteReloadsInChromium(t *testing.T) {
	t.Parallel()
	sdk := newestSDK(t)
	d := newInstallation(t).start("--read="+e2bTool(t, "node"), "--read="+sdk.modules)
	sdk.run(t, d, "vite.mjs", "CHROMIUM="+testenv.Program(t, "chromium"))
}

func TestE2BFromAnotherHost(t *testing.T) {
	t.Parallel()
	sdk := newestSDK(t)
	i := newInstallation(t, "--database="+testenv.StartPostgres(t).NewDatabase(t))
	first := i.start()
	sdk.run(t, i.start("--data="+t.TempDir()), "anywhere.mjs", "CREATE_URL="+first.URL)
}

// importShellImage gives the engines of .ci/stack an image with BusyBox, and this host's bash and node.
func importShellImage(t *testing.T, name string) string {
	if !testenv.InStack() {
		testenv.Lacks(t, "the engines of .ci/stack, to import an image with bash and node")
	}
	const fill = `cp --archive "$HUTCH_STACK_TOOLS/busybox/bin" . && mkdir -m 1777 tmp && cp --remove-destination "$@" bin &&
		ldd "$@" | grep -o '/[^ ]* (' | tr -d ' (' | sort -u | xargs cp --parents --target-directory .`
	cmd := exec.Command("sh", "-c", fill, "sh", testenv.Program(t, "bash"), testenv.Program(t, "node"))
	cmd.Dir = t.TempDir()
	testenv.Output(t, cmd)
	testenv.Output(t, exec.Command(testenv.InTree(t, ".ci/stack"), "import", os.Getenv("HUTCH_TEST_STACK"), name, cmd.Dir))
	return name
}

func TestEngineE2BOnDocker(t *testing.T) {
	t.Parallel()
	host, _ := testenv.Docker(t)
	image := importShellImage(t, "localhost/e2b-docker:1")
	d := newInstallation(t, "--workspace=", "--backend=docker", "--docker-host="+host, "--image="+image).start()
	newestSDK(t).run(t, d, "anywhere.mjs", "CREATE_URL="+d.URL)
}

func TestEngineE2BFromAnotherHostOnKubernetes(t *testing.T) {
	t.Parallel()
	cluster := testenv.Kube(t)
	flags := []string{
		"--database=" + testenv.StartPostgres(t).NewDatabase(t), "--workspace=", "--backend=kube", "--kubeconfig=" + cluster.Kubeconfig,
		"--image=" + importShellImage(t, "localhost/e2b-kube:1"), "--agent-image=" + cluster.Agent, "--degrade", "--memory=512MiB", "--scratch=64MiB",
	}
	first := newInstallation(t, flags...).start()
	newestSDK(t).run(t, newInstallation(t, flags...).start(), "anywhere.mjs", "CREATE_URL="+first.URL, "NO_SHARED_DISK=true")
}
