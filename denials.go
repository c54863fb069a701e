package hutch

import (
	"fmt"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// enrol has a command's denials kept apart from those of the session's other commands.
func (n *network) enrol(c *Cmd) {
	if !n.filter.Shared() {
		return
	}
	n.filter.OpenAccount(c.id, func(e egress.Entry) {
		if c.denied != nil {
			c.denied(networkDenial(e.WithPort(c.Args)).Reason)
		}
	})
}

// report gives the traffic that went wrong for a command that has ended.
func (n *network) report(c *Cmd) egress.Report {
	if n.traffic != nil {
		n.traffic.Flush()
	}
	if n.filter.Shared() {
		return n.filter.CloseAccount(c.id)
	}
	return n.filter.TakeReport()
}

// denials gives what a command that has ended was refused, and what failed upstream.
func (n *network) denials(c *Cmd) (denials []Denial, notes []advice.Remark) {
	report, args := n.report(c), c.Args
	if n.traffic == nil {
		return nil, nil
	}
	for _, e := range n.stranded {
		if !slices.ContainsFunc(report.Denials, func(d egress.Entry) bool { return d.Hint == e.Hint || d.WithPort(args).Hint == e.Hint }) {
			denials = append(denials, networkDenial(e))
		}
	}
	for _, e := range report.Denials {
		denials = append(denials, networkDenial(e.WithPort(args)))
	}
	for _, e := range report.Failures {
		notes = append(notes, advice.Remark{Layer: plan.Network, Topic: advice.Unreachable, Text: "could not reach " + e.Target + ": " + e.Reason})
	}
	for _, e := range report.Suspected {
		text := "this command, or another that ran beside it, did not get through to " + e.Target + ": " + e.Reason
		notes = append(notes, advice.Remark{Layer: plan.Network, Text: text})
	}
	if report.Omitted > 0 {
		notes = append(notes, advice.Remark{Layer: plan.Network, Text: fmt.Sprintf("%d further refusals and failures were not recorded", report.Omitted)})
	}
	return denials, notes
}

// unrouted gives what a failed command seems to have been refused by address, if there is no network.
// It leaves out what is known already.
func (s *Session) unrouted(args []string, output string, known []Denial) (denials []Denial) {
	if s.network.traffic != nil && !s.plan.Filtered {
		for _, e := range egress.Unrouted(args, output) {
			if d := networkDenial(e); !slices.Contains(known, d) {
				denials = append(denials, d)
			}
		}
	}
	return denials
}

func networkDenial(e egress.Entry) Denial {
	return denial(plan.Network, e.Target, "refused "+e.Target+": "+e.Reason, e.Hint)
}
