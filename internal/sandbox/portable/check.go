package portable

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable/probe"
	"github.com/hutch-sandbox/hutch/internal/stdio"
)

// A Check is an attempt that succeeds in the host, and must fail in the sandbox unless it is granted.
type Check struct {
	Layer, What string
	probe.Attempt
	Granted bool
}

// Patience allows for a virus scanner that reads the whole binary first.
const Patience = 30 * time.Second

// NoAnswer says that the probe's process could not do its work, and will not on another try.
type NoAnswer string

func (e NoAnswer) Error() string { return string(e) }

// Refused gives the check of something that the sandbox must not let a guest do.
func Refused(layer, what string, action probe.Action, target string) Check {
	return Check{Layer: layer, What: what, Attempt: probe.Attempt{Action: action, Target: target}}
}

// Granted gives the check of something that it must allow.
func Granted(layer, what string, action probe.Action, target string) Check {
	check := Refused(layer, what, action, target)
	check.Granted = true
	return check
}

// Try makes each attempt in the host and then in a sandbox, and gives those that came out wrong.
func Try(box sandbox.Sandbox, checks []Check) ([]advice.Remark, error) {
	var attempts []probe.Attempt
	var controls []error
	for _, check := range checks {
		attempts, controls = append(attempts, check.Attempt), append(controls, check.Try())
	}
	command := sandbox.Command{Self: true, Argv: []string{"hutch-probe"}, Env: probe.Env(attempts), Dir: box.Layout().Home, SingleProcess: true}
	started, err := box.Start(context.Background(), command)
	if err != nil {
		return nil, err
	}
	defer started.Relay.Close()
	var outcomes, complaint strings.Builder
	started.Relay.Start(stdio.Streams{Stdout: &outcomes, Stderr: &complaint}, 64<<10, started.Kill)
	timer := time.AfterFunc(Patience, started.Kill)
	exit := started.Wait(func() {}, func() {})
	inTime := timer.Stop()
	if err := started.Relay.Drain(nil); err != nil {
		return nil, err
	}
	if !inTime {
		return nil, fmt.Errorf("the probe took more than %v", Patience)
	}
	if exit.Status.ExitStatus() != 0 || outcomes.Len() != len(checks) {
		return nil, NoAnswer(fmt.Sprintf("the probe ended with status %#x and printed %.200q", exit.Status.ExitStatus(), outcomes.String()+complaint.String()))
	}
	return judge(checks, controls, outcomes.String()), nil
}

// judge gives one remark for each layer in which a check was not borne out.
func judge(checks []Check, controls []error, outcomes string) (breaches []advice.Remark) {
	for i, check := range checks {
		var fault string
		switch {
		case controls[i] != nil:
			fault = fmt.Sprintf("cannot %s even outside the sandbox (%v), so it proves nothing", check.What, controls[i])
		case check.Granted && outcomes[i] != probe.Succeeded:
			fault = "could not " + check.What
		case !check.Granted && outcomes[i] != probe.Failed:
			fault = "could " + check.What
		default:
			continue
		}
		if at := slices.IndexFunc(breaches, func(b advice.Remark) bool { return b.Layer == check.Layer }); at >= 0 {
			breaches[at].Text += ", and " + fault
		} else {
			breaches = append(breaches, advice.Remark{Layer: check.Layer, Text: "hutch's own probe " + fault})
		}
	}
	return breaches
}
