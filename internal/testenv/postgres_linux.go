package testenv

import (
	"crypto/rand"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Postgres is a server of a test's own. It listens only on a unix socket.
type Postgres struct {
	bin, dir string
	server   *exec.Cmd
}

// StartPostgres starts a server, which is removed when the test ends.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // where Debian keeps it
	if path, err := exec.LookPath("initdb"); err == nil && len(found) == 0 {
		found = append(found, path)
	}
	if len(found) == 0 {
		Lacks(t, "PostgreSQL")
	}
	dir, err := os.MkdirTemp("", "hutch-pg-")
	Check(t, err)
	p := &Postgres{bin: filepath.Dir(found[len(found)-1]), dir: dir}
	t.Cleanup(func() {
		p.Stop()
		_ = os.RemoveAll(dir)
	})
	if os.Geteuid() == 0 {
		_ = os.Chown(dir, nobody, nobody)
	}
	Output(t, p.command("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C", "data"))
	p.Start(t)
	return p
}

const nobody = 65534

func (p *Postgres) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), args...)
	cmd.Dir = p.dir
	if os.Geteuid() == 0 { // it refuses to run as root
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Start starts the server again after Stop.
func (p *Postgres) Start(t testing.TB) {
	t.Helper()
	p.server = p.command("postgres", "-D", "data", "-k", p.dir, "-h", "", "-F", "-N", "300", "-B", "32MB")
	Check(t, p.server.Start())
	Eventually(t, "PostgreSQL", func() bool {
		pidFile, _ := os.ReadFile(p.dir + "/data/postmaster.pid")
		return strings.HasSuffix(strings.TrimSpace(string(pidFile)), "ready")
	})
}

// Stop ends the server as a crash would.
func (p *Postgres) Stop() {
	if p.server != nil && p.server.Process != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT)
		_ = p.server.Wait()
		p.server = nil
	}
}

// NewDatabase gives the URL of an empty database.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := "t" + strings.ToLower(rand.Text()[:10])
	Output(t, p.command("createdb", "--host", p.dir, "--username", "test", name))
	return "postgres://test@/" + name + "?host=" + url.QueryEscape(p.dir)
}
