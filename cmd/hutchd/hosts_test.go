//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestAPausedHostLosesItsJobsAndDoesNoHarm(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, "--database="+testenv.StartPostgres(t).NewDatabase(t), "--max-machines=2")
	sleeper := i.start()
	for _, id := range []string{"ends", "lasts"} {
		sleeper.submit(job(id, "echo ran >>runs; echo one; "+untilGo+"echo two; [ $PWD = $HUTCH_WORKSPACE/ends ] || { "+strings.ReplaceAll(untilGo, "/go", "/on")+"}; echo three"))
		sleeper.awaitOutput(id)
	}
	other := i.start("--data=" + t.TempDir()) // it finds the machines by the database
	other.submit(job("waits", "echo ran >>runs"))
	_ = sleeper.cmd.Process.Signal(syscall.SIGSTOP)
	i.touch("go")
	ended, waited := other.await("ends"), other.await("waits")
	if ended.stdout != "one\ntwo\nthree\n" || waited.State != "completed" || waited.StartedAt.Before(ended.FinishedAt) {
		t.Errorf("got %+v, and then %+v", ended, waited)
	}
	_ = sleeper.cmd.Process.Signal(syscall.SIGCONT)
	sleeper.run(job("new", "true"))
	i.touch("on")
	for _, id := range []string{"ends", "lasts"} {
		if got := sleeper.await(id); got.stdout != "one\ntwo\nthree\n" || got.State != "completed" || i.read(id+"/runs") != "ran\n" {
			t.Errorf("%s: got %+v", id, got)
		}
	}
	i.awaitNoMachines()

	// A host that cannot see these machines would take them for dead.
	marks, _ := filepath.Glob(i.data + "/local/*/site")
	_ = os.Remove(marks[0])
	i.refuses("has its machines elsewhere", "--data="+t.TempDir())
}

// fiftyJobs runs them on two servers, with start giving each. Meanwhile one server is killed, PostgreSQL
// crashes, and destroy takes the machine of one job.
func fiftyJobs(t *testing.T, start func(flags ...string) *daemon, destroy func(machineID string)) {
	postgres := testenv.StartPostgres(t)
	database := "--database=" + postgres.NewDatabase(t)
	servers := []*daemon{start(database), start(database)}
	const shared, own = 4, 2 // machines; the rest of the jobs share the first kind
	for n := range shared {
		servers[n%2].expect("POST /v1/machines", fmt.Sprintf(`{"id":"m%d"}`, n), 201, "")
	}
	for n := range 50 {
		request := api.ExecRequest{ID: fmt.Sprint("j", n), Command: []string{fmt.Sprintf(
			"echo ran >>~/runs%d; echo start; for i in $(seq 400); do [ -e ~/go ] && break; sleep 0.5; done; cat ~/runs%[1]d; seq %[1]d; exit %[1]d", n)}}
		if n >= own {
			request.Machine = fmt.Sprint("m", n%shared)
		}
		servers[n/25].submit(request)
	}
	survivor := servers[1]
	for n := range 50 {
		survivor.awaitOutput(fmt.Sprint("j", n))
	}
	victim, _ := survivor.Exec(t.Context(), "j0", 0)
	spared, _ := survivor.Exec(t.Context(), "j1", 0)
	servers[0].stop(syscall.SIGKILL)
	postgres.Stop()
	destroy(victim.Machine)
	postgres.Start(t)

	for _, machine := range []string{spared.Machine, "m0", "m1", "m2", "m3"} {
		testenv.Eventually(t, "the server", func() bool {
			_, err := survivor.Submit(t.Context(), api.ExecRequest{ID: "go-" + machine, Machine: machine, Command: []string{"touch ~/go"}}, 0)
			return err == nil
		})
	}
	if got := survivor.await("j0"); got.stdout != "start\n" || got.Result.SyntheticFailure == nil || got.Result.SyntheticFailure.Reason != wire.SandboxDead {
		t.Errorf("the job whose machine was destroyed got %q, %+v", got.stdout, got.Result)
	}
	for n := 1; n < 50; n++ {
		if got := survivor.await(fmt.Sprint("j", n)); got.stdout != "start\nran\n"+sequence(n) || got.ExitCode == nil || *got.ExitCode != n {
			t.Errorf("job %d got %q, %+v", n, got.stdout, got.Result)
		}
	}
	for n := range shared {
		survivor.expect(fmt.Sprint("DELETE /v1/machines/m", n), "", 204, "")
	}
}

func TestFiftyJobsOnTwoServers(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	fiftyJobs(t, i.start, func(id string) {
		killKeeper(t, filepath.Join(filepath.Dir(i.machines()[0]), id))
	})
	i.awaitNoMachines()
}

func TestEngineFiftyJobsOnKubernetes(t *testing.T) {
	t.Parallel()
	cluster := testenv.Kube(t)
	fiftyJobs(t, func(flags ...string) *daemon {
		return newInstallation(t, "--workspace=", "--backend=kube", "--kubeconfig="+cluster.Kubeconfig, "--image="+cluster.Image, "--agent-image="+cluster.Agent,
			"--degrade", "--memory=512MiB", "--scratch=64MiB").start(flags...)
	}, func(id string) {
		cluster.Kubectl(t, "", "delete", "pod", "--selector=hutch/machine="+id, "--wait=false")
	})
	testenv.Eventually(t, "an empty namespace", func() bool {
		return cluster.Kubectl(t, "", "get", "jobs,pods,secrets,networkpolicies", "--selector=hutch/machine", "--output=name") == ""
	})
}

func TestEngineAJobOnDockerSurvivesItsServer(t *testing.T) {
	t.Parallel()
	host, image := testenv.Docker(t)
	i := newInstallation(t, "--backend=docker", "--docker-host="+host, "--image="+image)
	_ = os.Chmod(i.workspace, 0o755)
	d := i.start()
	d.submit(job("j", "echo ran >>runs; echo one; "+untilGo+"echo two"))
	d.awaitOutput("j")
	d.stop(syscall.SIGKILL)
	i.touch("go")
	if got := i.start().await("j"); got.stdout != "one\ntwo\n" || got.State != "completed" || i.read("j/runs") != "ran\n" || !got.Sandbox.Enforced.Network {
		t.Errorf("got %+v", got)
	}
	testenv.Eventually(t, "the machine's removal", func() bool {
		left, _ := filepath.Glob(i.data + "/docker/*/machines/*m-*")
		return len(left) == 0
	})
}
