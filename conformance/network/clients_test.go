//go:build linux

package network_test

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
)

// eachWebClient runs test with each program that fetches a URL, sending $TOKEN.
func eachWebClient(t *testing.T, test func(t *testing.T, fetch func(url string) []string)) {
	for name, argv := range map[string][]string{
		"curl":       {"sh", "-c", `curl -sS --compressed -H "Authorization: Bearer $TOKEN" "$0"`},
		"curl basic": {"sh", "-c", `curl -sS --http1.1 -u "me:$TOKEN" "$0"`},
		"node":       {"node", "-e", script("fetch.js")},
		"python3":    {"python3", "-c", script("fetch.py")},
		"go":         goClient("get"),
	} {
		t.Run(name, func(t *testing.T) {
			needs(t)
			if name != "go" {
				needs(t, strings.Fields(name)[0])
			}
			test(t, func(url string) []string { return append(slices.Clone(argv), url) })
		})
	}
}

func TestWebClients(t *testing.T) {
	t.Parallel()
	eachWebClient(t, func(t *testing.T, fetch func(string) []string) {
		run(t, allowing("api.test:443"), fetch("https://api.test/")...).prints("stranger of api.test")
		run(t, allowing("api.test:80"), fetch("http://api.test/")...).prints("stranger of api.test")
		run(t, allowing("other.test"), fetch("https://api.test/")...).refused("api.test:443 --allow-net api.test:443")
		run(t, allowing(""), fetch("http://api.test/")...).refused("api.test:80 --allow-net api.test:80")
	})
}

// forFriends asks a request for the real token, unless it is for other.test.
func forFriends(handler http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "other.test" && verdict(r) != "friend" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}
}

func TestGit(t *testing.T) {
	t.Parallel()
	needs(t, "git")
	dir := t.TempDir()
	const commit = "git -c user.name=a -c user.email=a@a.test commit -qm"
	outside(t, "sh", "-ec", `cd "$0"; git init -q work; cd work; echo "from the repository" >README; git add .; `+commit+` first
		git clone -q --bare . ../repo; git -C ../repo config http.receivepack true`, dir)
	world.mount(t, "git", forFriends(&cgi.Handler{
		Path: testenv.Program(t, "git"), Args: []string{"http-backend"}, Root: "/git",
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	}))

	clone := sh("git clone -q https://other.test/git/repo && cat repo/README")
	run(t, allowing("other.test:443"), clone...).prints("from the repository")
	run(t, allowing("api.test"), clone...).refused("other.test:443 --allow-net other.test:443")

	push := sh(`git clone -q "https://me:$TOKEN@api.test/git/repo" && cd repo && ` + commit + ` second --allow-empty && git push -q && cat .git/config`)
	run(t, withSecret("api.test", "api.test"), push...).prints("hutch_")
	if log := outside(t, "git", "-C", dir+"/repo", "log", "--oneline"); !strings.Contains(log, "second") {
		t.Errorf("the push did not arrive:\n%s", log)
	}
	if o := run(t, withSecret("api.test other.test", "other.test"), push...); o.OK {
		t.Errorf("cloned with another host's secret: %v", o)
	}
}

func TestNpm(t *testing.T) {
	t.Parallel()
	needs(t, "npm", "tar")
	dir := t.TempDir()
	outside(t, "sh", "-ec", `cd "$0"; mkdir package; echo '{"name": "greeting", "version": "1.0.0"}' >package/package.json
		echo 'console.log("from the registry")' >package/index.js; tar czf greeting.tgz package`, dir)
	tarball := readFile(dir + "/greeting.tgz")
	sum := sha512.Sum512(tarball)
	world.mount(t, "npm", forFriends(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			_, _ = w.Write(tarball)
			return
		}
		_, _ = fmt.Fprintf(w, `{"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "greeting",
			"version": "1.0.0", "dist": {"tarball": "https://%s/npm/greeting.tgz", "integrity": "sha512-%s"}}}}`,
			r.Host, base64.StdEncoding.EncodeToString(sum[:]))
	})))
	install := func(host string) []string {
		return sh(`echo "//api.test/npm/:_authToken=$TOKEN" >.npmrc
			npm install --no-audit --no-update-notifier --fetch-retries=0 --registry https://` + host + `/npm/ greeting && node -e 'require("greeting")'`)
	}
	run(t, allowing("other.test:443"), install("other.test")...).prints("from the registry")
	run(t, allowing("api.test"), install("other.test")...).refused("other.test:443 --allow-net other.test:443")
	run(t, withSecret("api.test", "api.test"), install("api.test")...).prints("from the registry")
}

// asUser prepares a command of island.User's, since neither server will run plainly as root.
func asUser(dir string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: island.Nobody, Gid: island.Nobody}
	}
	return cmd
}

// userDir makes a directory of island.User's, and runs a command in it.
func userDir(t *testing.T, argv ...string) string {
	dir, err := os.MkdirTemp("", "server")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		must(t, os.Chown(dir, island.Nobody, island.Nobody))
	}
	testenv.Output(t, asUser(dir, argv...))
	return dir
}

// daemon runs a server until the test ends.
func daemon(t *testing.T, cmd *exec.Cmd, ready func() error) {
	log := t.Output()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = log, log, patience
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	eventually(t, ready)
}

// installed finds a server, which is seldom on an ordinary user's PATH.
func installed(t *testing.T, pattern string) string {
	if found, _ := filepath.Glob(pattern); len(found) > 0 {
		return found[len(found)-1]
	}
	return testenv.Program(t, filepath.Base(pattern))
}

func TestSSH(t *testing.T) {
	t.Parallel()
	needs(t, "ssh", "ssh-keygen")
	sshd := installed(t, "/usr/sbin/sshd")
	dir := userDir(t, sh("ssh-keygen -q -t ed25519 -N '' -f host && ssh-keygen -q -t ed25519 -N '' -f user")...)
	daemon(t, asUser(dir, sshd, "-D", "-e", "-f", "/dev/null", "-h", dir+"/host", "-o", "ListenAddress="+island.IPv4,
		"-o", "AuthorizedKeysFile="+dir+"/user.pub", "-o", "StrictModes=no", "-o", "PidFile=none"), func() error {
		conn, err := net.Dial("tcp", island.IPv4+":22")
		if err == nil {
			err = conn.Close()
		}
		return err
	})
	login := append(sh(`umask 077; echo "$0" >key; echo "shell.test $1" >known
		ssh -i key -o UserKnownHostsFile=known -o BatchMode=yes `+island.User+`@shell.test 'echo "logged in as $USER"'`),
		string(readFile(dir+"/user")), string(readFile(dir+"/host.pub")))
	run(t, allowing("shell.test:22"), login...).prints("logged in as " + island.User)
	run(t, allowing("shell.test:443"), login...).refused("shell.test:22 --allow-net shell.test:22")
	run(t, allowing(""), login...).refused("shell.test --allow-net shell.test")
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	needs(t, "psql")
	bin := filepath.Dir(installed(t, "/usr/lib/postgresql/*/bin/initdb"))
	dir := userDir(t, "sh", "-c", `"$0/initdb" -D data -U me -A trust --no-sync --no-locale && echo "host all all all trust" >>data/pg_hba.conf`, bin)
	daemon(t, asUser(dir, bin+"/postgres", "-D", "data", "-h", "127.0.0.1,"+island.IPv4, "-k", "", "-F"), func() error {
		return exec.Command(bin+"/pg_isready", "-h", "127.0.0.1", "-U", "me", "-d", "postgres").Run()
	})
	query := func(host string) []string {
		return []string{"psql", "-At", "postgres://me@" + host + "/postgres", "-c", "select 'answer ' || 6*7"}
	}
	for rule, host := range map[string]string{"db.test:5432": "db.test", "localhost:5432": "localhost", "127.0.0.1:5432": "127.0.0.1"} {
		run(t, allowing(rule), query(host)...).prints("answer 42")
	}
	run(t, allowing("db.test:443"), query("db.test")...).refused("db.test:5432 --allow-net db.test:5432")
	run(t, allowing("localhost:5433"), query("localhost")...).refused()
}
