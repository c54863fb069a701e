//go:build linux

package main

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func (i *installation) refuses(part string, settings ...string) {
	i.t.Helper()
	if output, err := i.command(settings...).CombinedOutput(); err == nil || !strings.Contains(string(output), part) {
		i.t.Errorf("%v: got %q, %v; want %q", settings, output, err, part)
	}
}

// cliSays checks what the CLI prints with one more variable set.
func (i *installation) cliSays(part, variable string, args ...string) {
	i.t.Helper()
	cli := i.cli(args...)
	cli.Env = append(cli.Env, variable)
	if output, _ := cli.CombinedOutput(); !strings.Contains(string(output), part) {
		i.t.Errorf("%q with %s: got %q, want %q", args, variable, output, part)
	}
}

func TestRefusesToStart(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	i.refuses("local, docker or kube", "--backend=vm")
	i.refuses("needs --image", "--backend=docker")
	i.refuses("is for --backend kube", "--namespace=x")
	i.refuses("go together", "--tls-cert=x")
	i.refuses("postgres:// URL or a SQLite file", "--database=mysql://db")
	i.refuses("KEY is not set", "--secret=KEY@example.com")
	i.refuses("jobs could read the data directory", "--data="+i.workspace+"/data")
	for text, part := range map[string]string{
		"tenants: {a: {token: x}}":                "line 1: field token not found; it has",
		"tenants: {a: {tokens: [short]}}":         "at least 16",
		"tenants: {a: {tokens: [" + token + "]}}": "have the same token",
		"":                       "is empty",
		"tenants: {default: {}}": "described by the flags",
		"tenants: {a: {tokens: [0123456789abcdef], workspace: ../up}}": "beneath --workspace",
		"tenants: {a: {}, a: {}}":                                      "already defined",
	} {
		_ = os.WriteFile(i.data+"/tenants", []byte(text), 0o600)
		i.refuses(part, "--tenants="+i.data+"/tenants")
	}

	d := i.start()
	i.refuses("another process is using")
	_ = os.Symlink(i.data+"/hutchd.db", i.workspace+"/alias")
	i.refuses("another process is using", "--data="+t.TempDir(), "--database="+i.workspace+"/alias")
	d.machine(api.MachineRequest{})
	d.stop(syscall.SIGTERM)
	i.refuses("1 machines are running elsewhere", "--backend=docker", "--image=x", "--docker-host=unix://"+i.workspace+"/none")

	db, _ := store.Open(context.Background(), i.data+"/hutchd.db")
	_ = db.SetSetting(context.Background(), "version", "9999")
	db.Close()
	i.refuses("use a newer hutch")
}

func TestJobsCannotReachTheServersFiles(t *testing.T) {
	t.Parallel()
	i, dir := newInstallation(t), t.TempDir()
	for name, text := range map[string]string{
		i.workspace + "/token": "0123456789abcdef", i.workspace + "/policy": "{}", dir + "/policy": "{}",
		dir + "/a": "tenants: {a: {tokenFile: " + i.workspace + "/token}}", dir + "/b": "tenants: {b: {tokens: [0123456789abcdef], policy: policy}}",
		dir + "/c": "tenants: {c: {tokens: [0123456789abcdef], policy: keeps}}", dir + "/keeps": "files: {home: home}",
	} {
		_ = os.WriteFile(name, []byte(text), 0o600)
	}
	i.refuses("jobs could read "+i.workspace+"/token", "--tenants="+dir+"/a")
	i.refuses("jobs could read "+dir+"/b", "--tenants="+dir+"/b", "--read="+dir)
	i.refuses("jobs could read "+i.workspace+"/jobs.db", "HUTCH_DATABASE=sqlite:"+i.workspace+"/jobs.db")
	i.refuses("jobs could rewrite the policy", "--policy="+i.workspace+"/policy")
	i.refuses("jobs could rewrite the policy", "--tenants="+dir+"/b", "--write="+dir+"/policy")
	i.refuses("jobs would share "+dir+"/home", "--home="+dir+"/home")
	i.refuses("jobs would share "+dir+"/home", "--tenants="+dir+"/c")
	i.start("--tenants="+dir+"/b", "--read="+dir+"/..", "--hide="+dir)
}

func TestUnderNohupAHangUpIsIgnored(t *testing.T) {
	t.Parallel()
	cmd := newInstallation(t).command()
	cmd.Path, cmd.Args = testenv.Program(t, "nohup"), append([]string{"nohup"}, cmd.Args...)
	d := launch(t, cmd)
	_ = cmd.Process.Signal(syscall.SIGHUP)
	if x := d.run(api.ExecRequest{Command: []string{"kill -HUP $$"}}); *x.ExitCode != 128+1 || strings.Contains(d.said(), "stopping") {
		t.Errorf("got %+v", x.Result)
	}
}

func TestAGrantNeverShowsTheDataDirectory(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	_ = os.WriteFile(i.data+"/../beside", []byte("visible\n"), 0o644)
	d := i.start("--read=" + i.data + "/..")
	request := api.ExecRequest{Command: []string{"cat " + i.data + "/../beside " + i.data + "/url"}}
	if testenv.DeclaredToLack("namespaces") { // where the names in a hidden directory show, which is a downgrade
		d.expect("POST /v1/execs?wait=1m", `{"command":["true"]}`, 202, "can be listed")
		d.stop(syscall.SIGTERM)
		d = i.start("--read="+i.data+"/..", "--degrade")
	}
	if x := d.run(request); x.stdout != "visible\n" {
		t.Errorf("got %+v", x)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	donor, i := httptest.NewTLSServer(nil), newInstallation(t)
	defer donor.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	_ = os.WriteFile(i.data+"/tls.pem", both, 0o600)
	i.start("--tls-cert="+i.data+"/tls.pem", "--tls-key="+i.data+"/tls.pem", "HUTCH_TOKEN=")
	i.cliSays("certificate", "SSL_CERT_FILE=", "ps")
	cli := i.cli("exec", "--", "echo", "over TLS")
	cli.Env = append(cli.Env, "SSL_CERT_FILE="+i.data+"/tls.pem")
	if output, err := cli.CombinedOutput(); string(output) != "over TLS\n" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestCLI(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, "--memory=128MiB")
	d := i.start("HUTCH_TOKEN=")
	check := func(status int, part string, args ...string) {
		t.Helper()
		cli := i.cli(args...)
		cli.Stdin, cli.Env = strings.NewReader("input"), append(cli.Env, "PASSED=passed")
		if output, _ := cli.CombinedOutput(); cli.ProcessState.ExitCode() != status || !strings.Contains(string(output), part) {
			t.Errorf("%q: got %v, %q", args, cli.ProcessState, output)
		}
	}
	check(3, "passed set input", "exec", "-i", "--env", "PASSED", "--env", "A=set", "--", "echo $PASSED $A $(cat); exit 3")
	check(124, "hutch: ran longer than 200ms", "exec", "--time=200ms", "sleep", "100")
	check(137, "of memory; raise --memory\n", "exec", "--id=hog", "head -c 400m /dev/zero | tail -c 400m >/dev/null")
	check(0, "of output were not kept", "exec", "--output=1KiB", "seq", "1000")
	check(127, "none: command not found", "exec", "none", "x")
	check(125, "cannot name the host's files", "exec", "--read=/", "true")
	check(125, "cannot keep its home", "exec", "--home=kept", "true")
	check(125, "not UTF-8", "exec", "rm", "\xff")
	check(125, "hutch: cannot enforce resources", "exec", "--cpus=1", "true")
	check(125, "; or accept less with --degrade (onUnavailable: degrade)\n", "exec", "--id=share", "--cpus=1", "true")
	check(0, "j\n", "exec", "--detach", "--id=j", "echo up; sleep 200")
	check(125, "already used", "exec", "--id=j", "true")
	d.Token = strings.TrimSpace(readFile(i.data + "/token"))
	d.expect("GET /v1/execs/hog", "", 200, `of memory; raise limits.memory"`)
	d.expect("GET /v1/execs/share", "", 200, `; or accept less with onUnavailable: degrade"`)
	d.awaitOutput("j")
	check(0, "up\n", "logs", "j")
	check(0, "running", "ps")
	check(125, "has not finished", "rm", "j")
	check(0, "", "cancel", "j")
	check(0, "up\n", "logs", "-f", "j")
	check(137, "up\nhutch: canceled", "wait", "j")
	check(137, `"canceled": true`, "wait", "--json", "j")
	check(0, "", "rm", "j")
	check(125, `no exec with the id "j"`, "wait", "j")

	// The local token goes to no other server.
	i.cliSays("token is missing", "HUTCH_URL="+strings.Replace(d.URL, "127.0.0.1", "[::ffff:127.0.0.1]", 1), "ps")
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }))
	defer page.Close()
	i.cliSays("is not hutchd", "HUTCH_URL="+page.URL, "ps")
	i.cliSays("is not hutchd", "HUTCH_URL="+page.URL, "wait", "j")
	d.stop(syscall.SIGTERM)
	check(125, "start one with `hutchd`", "ps")
}
