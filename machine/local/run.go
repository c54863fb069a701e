//go:build linux

package local

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/config/envrule"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/paths"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// run is the agent's Runner.
func (k *keeper) run(ctx context.Context, command agent.Command) agent.Exit {
	if err := k.view.Check(); err != nil {
		return agent.Refused(err)
	}
	cmd := k.command(launch.WithDenied(ctx, command.Deny), command.Argv, command.Dir, command.Env)
	stdout, stderr := &tail{Writer: command.Stdout}, &tail{Writer: command.Stderr}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Stdin, stdout, stderr
	started, err := k.processes.Admit()
	if err != nil {
		return agent.Refused(err)
	}
	_ = cmd.Start()
	started()
	result, _ := cmd.Wait() // either's error is in the result
	exit := agent.Exit{Code: result.ExitCode}
	if e := result.Error; e != nil {
		exit.Error = problem(e)
		exit.OOM = e.Code == hutch.MemoryLimit
		if e.Code == hutch.SpawnFailed {
			exit.Code = 127
		}
	}
	if !result.OK && k.view.Dead() { // this is no result of the command's, so the agent must end without giving one
		k.end(death{State: machine.Dead, OOM: exit.OOM, Reason: "its sandbox was killed"})
		<-ctx.Done()
	}
	for _, name := range slices.Sorted(maps.Keys(command.Env)) {
		if envrule.Dangerous(name) && len(exit.Denials) < 10 {
			exit.Denials = append(exit.Denials, fmt.Sprintf("%.100s was dropped from the environment: it steers a loader or a runtime, so only the machine's policy may set it", name))
		}
	}
	for _, denial := range result.Denials {
		// The others of the file system are guesses at the host's files.
		if denial.Layer != plan.Filesystem || denial.Target == "/tmp" && denial.Hint == "--write /tmp" {
			exit.Denials = append(exit.Denials, denial.Reason)
		}
	}
	if !result.OK && ctx.Err() == nil {
		exit.Denials = append(exit.Denials, k.view.hints(append([]string{stdout.String(), stderr.String()}, command.Argv...))...)
	}
	return exit
}

// command prepares a command, given its directory by the machine's name for it.
func (k *keeper) command(ctx context.Context, argv []string, dir string, variables map[string]string) *hutch.Cmd {
	cmd := k.session.Command(ctx, argv[0], argv[1:]...)
	cmd.Dir = k.view.real(dir)
	env := paths.Variables(k.view.paths)
	maps.Copy(env, variables)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func problem(e *hutch.Error) *wire.Problem {
	return &wire.Problem{Code: string(e.Code), Message: e.Message, Advice: (*wire.Advice)(advice.PartsOf(e))}
}
