//go:build linux

package conformance_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestSessionSharesItsScratch(t *testing.T) {
	t.Parallel()
	r := newRunner(t, policy.Default())
	s := open(t, r)
	succeeds(t, s, sh(`for d in `+scratch()+`; do echo "$d" > "$d/file"; done`)...)
	read := sh(`for d in ` + scratch() + `; do cat "$d/file"; done`)
	wantEqual(t, "content", succeeds(t, s, read...), succeeds(t, s, sh(`printf "%s\n" `+scratch())...))
	wantEqual(t, "another session's", run(t, command(t, open(t, r), read...)).Stdout, "")
}

func TestSessionRunsCommandsAtOnce(t *testing.T) {
	t.Parallel()
	long(t)
	s := open(t, newRunner(t, policy.Default()))
	const count = 50
	n := newNap()
	sleepers := make([]*hutch.Cmd, count)
	var starting sync.WaitGroup
	for i := range sleepers {
		sleepers[i] = command(t, s, sh(`echo "$2"; exec sleep "$1"`, string(n), strconv.Itoa(i))...)
		starting.Go(func() {
			if err := sleepers[i].Start(); err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	n.await(t, count)
	check(t, s.Close())
	wantEqual(t, "survivors", len(n.pids()), 0)
	for i, cmd := range sleepers {
		res := wait(cmd)
		wantLimit(t, res, hutch.Canceled, 137, "closed")
		wantEqual(t, "output", res.Stdout, strconv.Itoa(i)+"\n")
	}
	wantError(t, run(t, command(t, s, "true")), hutch.Canceled, 137, "closed")
}

func TestSessionCancelKillsOneTreeAlone(t *testing.T) {
	t.Parallel()
	s := open(t, newRunner(t, policy.Default()))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	doomed, spared := newNap(), newNap()
	cmd := s.Command(ctx, "sh", "-c", daemons, "sh", string(doomed))
	check(t, cmd.Start())
	check(t, command(t, s, sh(daemons, string(spared))...).Start())
	doomed.await(t, 3)
	spared.await(t, 3)
	cancel()
	wantLimit(t, wait(cmd), hutch.Canceled, 137, "canceled")
	succeeds(t, s, "true")
	wantEqual(t, "survivors of the cancelled command", len(doomed.pids()), 0)
	wantEqual(t, "processes of the other", len(spared.pids()), 3)
}

func TestSessionEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, err := newRunner(t, policy.Default()).Open(ctx)
	check(t, err)
	cmd := command(t, s, "sleep", "20")
	check(t, cmd.Start())
	cancel()
	wantLimit(t, wait(cmd), hutch.Canceled, 137, "canceled")
}

func TestSessionSharesItsLimits(t *testing.T) {
	t.Parallel()
	s := open(t, limited(t, policy.Limits{Memory: 256 * policy.MiB}))
	succeeds(t, s, probe("hog", "memfd", "160", "200ms")...)
	var hogs []*hutch.Cmd
	for range 2 {
		hogs = append(hogs, command(t, s, probe("hog", "memfd", "160", "20s")...))
		check(t, hogs[len(hogs)-1].Start())
	}
	for _, cmd := range hogs {
		wantLimit(t, wait(cmd), hutch.MemoryLimit, 137, "limits.memory")
	}
	succeeds(t, s, "sleep", "0.05") // the memory is free again
}

// This test is not parallel, since its last command must end within the limit.
func TestSessionTimeLimitIsPerCommand(t *testing.T) {
	s := open(t, limited(t, policy.Limits{Time: time.Second}))
	wantLimit(t, run(t, command(t, s, "sleep", "20")), hutch.TimeLimit, 124, "limits.time")
	succeeds(t, s, "true")
}

func TestSessionBindsAnInstallationLate(t *testing.T) {
	for name, parent := range map[string]string{"in scratch space": "/tmp", "in the read-only root": "/var/tmp"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TMPDIR", parent)
			home := tree(t, toolchain)
			s, tool, data := open(t, newRunner(t, policy.Default())), home+"/.tool/bin/tool", home+"/.tool/lib/data"
			blocked(t, s, "cat", data)
			res := run(t, command(t, s, tool, "cat", data))
			wantEqual(t, "the tool's data", wantOK(t, res), "data")
			wantNote(t, res.Sandbox, home+"/.tool")
			blocked(t, s, tool, "touch", data)
			blocked(t, s, tool, "cat", home+"/.tool/credentials")
		})
	}
}

func TestSessionLateInstallationKeepsHiddenPaths(t *testing.T) {
	t.Parallel()
	home := tree(t, toolchain)
	data := home + "/.tool/lib/data"
	blocked(t, open(t, newRunner(t, policy.Policy{Files: policy.Files{Hide: []string{data}}})), home+"/.tool/bin/tool", "cat", data)
}

func TestSessionLateInstallationFollowsNoPlantedLink(t *testing.T) {
	needsNamespaces(t)
	t.Setenv("TMPDIR", "/tmp") // which is scratch space to the guest
	home, granted := tree(t, toolchain), tree(t, "")
	s := open(t, newRunner(t, writable(granted)))
	succeeds(t, s, "ln", "-s", granted, home)
	wantError(t, run(t, command(t, s, home+"/.tool/bin/tool", "true")), hutch.SpawnFailed, 125, "installation")
	wantEqual(t, "what appeared in the grant", outside(t, "ls", "-A", granted), "")
}

func TestSessionSurvivesAnAttackOnASubreaper(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	for _, signal := range []string{"KILL", "STOP"} {
		t.Run(signal, func(t *testing.T) {
			s, n := open(t, newRunner(t, policy.Default())), newNap()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			// The check keeps the signal away from the test, should there be no subreaper.
			const attack = `test "$(cat /proc/$PPID/comm)" = hutch-init; (setsid sleep "$1" &); kill -$2 $PPID; exec sleep "$1"`
			cmd := s.Command(ctx, "sh", "-ec", attack, "sh", string(n), signal)
			check(t, cmd.Start())
			if signal == "STOP" {
				n.await(t, 2)
				cancel()
			}
			if res := wait(cmd); res.ExitCode != 137 || !res.KillVerified {
				t.Errorf("want a verified kill, got %s", describe(res))
			}
			wantEqual(t, "survivors", len(n.pids()), 0)
			succeeds(t, s, "true")
		})
	}
}
