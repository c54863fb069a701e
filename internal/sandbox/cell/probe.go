package cell

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/jail"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable/probe"
	"github.com/hutch-sandbox/hutch/internal/stdio"
)

// A check is an attempt that succeeds in the host, and must fail in the sandbox unless it is granted.
type check struct {
	layer, what string
	probe.Attempt
	granted bool
}

// probeTimeout allows for a virus scanner that reads the whole binary first.
const probeTimeout = 30 * time.Second

// noAnswer says that the probe's process could not do its work, and will not on another try.
type noAnswer string

func (e noAnswer) Error() string { return string(e) }

// try makes each attempt in the host and then in c, and gives those that came out wrong.
func (c *Cell) try(checks []check) ([]advice.Remark, error) {
	var attempts []probe.Attempt
	var controls []error
	for _, check := range checks {
		attempts, controls = append(attempts, check.Attempt), append(controls, check.Try())
	}
	home, _ := c.Dirs()
	exec := jail.Exec{Argv: []string{"hutch-probe"}, Env: probe.Env(attempts), Dir: home, SingleProcess: true}
	started, err := c.Start(exec, stdio.Shape{}, false, true)
	if err != nil {
		return nil, err
	}
	defer started.Relay.Close()
	var outcomes, complaint strings.Builder
	started.Relay.Start(stdio.Streams{Stdout: &outcomes, Stderr: &complaint}, chunk, started.Process.Kill)
	timer := time.AfterFunc(probeTimeout, started.Process.Kill)
	exit := started.Process.Wait(func() {}, func() {})
	inTime := timer.Stop()
	if err := started.Relay.Drain(nil); err != nil {
		return nil, err
	}
	if !inTime {
		return nil, fmt.Errorf("the probe took more than %v", probeTimeout)
	}
	if exit.Status.ExitStatus() != 0 || outcomes.Len() != len(checks) {
		return nil, noAnswer(fmt.Sprintf("the probe ended with status %#x and printed %.200q", exit.Status.ExitStatus(), outcomes.String()+complaint.String()))
	}
	return judge(checks, controls, outcomes.String()), nil
}

// judge gives one remark for each layer in which a check was not borne out.
func judge(checks []check, controls []error, outcomes string) (breaches []advice.Remark) {
	for i, check := range checks {
		var fault string
		switch {
		case controls[i] != nil:
			fault = fmt.Sprintf("cannot %s even outside the sandbox (%v), so it proves nothing", check.what, controls[i])
		case check.granted && outcomes[i] != probe.Succeeded:
			fault = "could not " + check.what
		case !check.granted && outcomes[i] != probe.Failed:
			fault = "could " + check.what
		default:
			continue
		}
		if at := slices.IndexFunc(breaches, func(b advice.Remark) bool { return b.Layer == check.layer }); at >= 0 {
			breaches[at].Text += ", and " + fault
		} else {
			breaches = append(breaches, advice.Remark{Layer: check.layer, Text: "hutch's own probe " + fault})
		}
	}
	return breaches
}
