//go:build linux

package agent_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent/snapshot"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// startContained starts `hutch agent` as a container's first process, with a home and a /tmp of its own. In the latter
// are its spool, and the host's directory store.
func startContained(t *testing.T, store string) *process {
	t.Helper()
	if testenv.DeclaredToLack("namespaces") {
		t.Skip("a container needs namespaces")
	}
	p := &process{t: t, secret: rand.Text()}
	args := strings.Fields(`--unshare-user --unshare-pid --as-pid-1 --die-with-parent --proc /proc --dev /dev --tmpfs /home/user --tmpfs /tmp --dir /tmp/spool`)
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	args = append(args, "--bind", store, "/tmp/above/store", "--ro-bind", testenv.Binary(t, "hutch"), "/hutch")
	args = append(args, strings.Fields("/hutch agent --listen=127.0.0.1:0 --interactive --dir=/home/user --spool=/tmp/spool")...)
	p.cmd = exec.CommandContext(t.Context(), testenv.Program(t, "bwrap"), args...)
	p.cmd.Env = []string{"PATH=/usr/bin:/bin", "SANDBOX_CALLBACK_SECRET=" + p.secret}
	log, _ := p.cmd.StderrPipe()
	testenv.Check(t, p.cmd.Start())
	t.Cleanup(func() { _ = p.cmd.Wait() })
	line, _ := bufio.NewReader(log).ReadString('\n')
	if _, p.address, _ = strings.Cut(strings.TrimSpace(line), "address="); p.address == "" {
		t.Fatalf("the agent said %q", line)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	p.Client = p.clientOf(p.address)
	return p
}

func TestSnapshotsOfAContainer(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	testenv.Check(t, os.WriteFile(store+"/file", []byte("in the store\n"), 0o644))
	source, forked, restored := startContained(t, store), startContained(t, store), startContained(t, store)
	const fill = `rm .profile; seq 500000 >large; mkdir /tmp/closed; echo note >/tmp/closed/file; chmod 0 /tmp/closed; echo in the spool >/tmp/spool/file`
	if result := source.run("sh", "-ec", fill); *result.ExitCode != 0 {
		t.Fatalf("got %+v", result)
	}
	var stream bytes.Buffer
	testenv.Check(t, snapshot.Copy(t.Context(), source.Client, forked.Client), snapshot.Save(t.Context(), source.Client, &stream))
	if bytes.Contains(stream.Bytes(), []byte("in the s")) {
		t.Error("the snapshot has a file of the store's or the spool's")
	}
	testenv.Check(t, snapshot.Restore(t.Context(), restored.Client, &stream))
	const show = `ls -A; seq 500000 | cmp - large; stat -c %a /tmp/closed; chmod 700 /tmp/closed; cat /tmp/closed/file /tmp/above/store/file; ls -A /tmp/spool`
	for _, p := range []*process{forked, restored} {
		if result := p.run("sh", "-ec", show); result.Stdout != ".local\nlarge\n0\nnote\nin the store\n" || *result.ExitCode != 0 {
			t.Errorf("got %+v", result)
		}
	}
}

func TestNoSnapshotsOfAHost(t *testing.T) {
	t.Parallel()
	// The stream is empty, so that nothing would be removed even if the agent accepted it.
	if err := snapshot.Restore(t.Context(), start(t).Client, new(bytes.Buffer)); err == nil || !strings.Contains(err.Error(), "first process") {
		t.Errorf("got %v", err)
	}
}
