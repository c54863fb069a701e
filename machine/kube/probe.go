package kube

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"sync"
	"time"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/engine"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// finding is the outcome of a probe.
type finding struct {
	unfenced string // why machines are not confined by their NetworkPolicy; empty if they are
	err      error  // a final error, which those who waited for the probe share
	until    time.Time
}

// unfenced says why a NetworkPolicy does not confine machines here, if it does not. The API accepts one
// whether or not anything enforces it.
func (b *Backend) unfenced(ctx context.Context) (string, error) {
	asked := time.Now()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case f := <-b.finding:
		defer func() { b.finding <- f }()
		if f.until.Before(asked) {
			f = b.probe(ctx)
		}
		return f.unfenced, f.err
	}
}

// probe makes two machines. One has the NetworkPolicy of any machine without a network, and must fail to
// reach the other. The other is the control: it may reach the first, which shows that pods can connect.
func (b *Backend) probe(ctx context.Context) finding {
	id := machine.NewIdentity().ID
	var pair [2]probeMachine
	for i := range pair {
		spec := machine.Spec{Identity: machine.NewIdentity(), Image: b.config.Agent, Policy: machine.DefaultPolicy(), CPUs: 0.25}
		spec.Policy.Limits.Memory = 128 * policy.MiB
		pair[i].blueprint = blueprint{Backend: b, spec: spec, probe: id}
	}
	fenced, control := &pair[0], &pair[1]
	control.egress.rules = []networking.NetworkPolicyEgressRule{{
		To: []networking.NetworkPolicyPeer{{PodSelector: &meta.LabelSelector{MatchLabels: fenced.selector()}}},
	}}
	both := func(work func(*probeMachine) error) error {
		var group sync.WaitGroup
		var errs [2]error
		for i := range pair {
			group.Go(func() { errs[i] = work(&pair[i]) })
		}
		group.Wait()
		return cmp.Or(errs[0], errs[1])
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
		defer cancel()
		_ = both(func(m *probeMachine) error { return b.Remove(ctx, m.spec.ID) }) // List shows what is left
	}()

	var connects, holds bool
	err := both(func(m *probeMachine) error { return m.launch(ctx) })
	if err == nil {
		connects, err = control.awaitReach(ctx, true, fenced.address)
	}
	if err == nil {
		holds, err = fenced.awaitReach(ctx, false, control.address)
	}
	const goal = "find out whether the cluster enforces NetworkPolicy"
	switch final, isFinal := err.(*machine.Error); {
	case isFinal:
		return finding{err: engine.Errorf(final.Code, "%s: %s", goal, final.Message), until: time.Now()}
	case err != nil:
		return finding{err: fmt.Errorf("%s: %w", goal, err)}
	case !holds:
		return finding{until: time.Now().Add(time.Hour), unfenced: "this cluster does not enforce NetworkPolicy (a pod that may reach nothing reached another), " +
			"so the machine can reach whatever any pod can; install a network plugin that does, and remove any policy that allows all egress"}
	case !connects:
		return finding{until: time.Now().Add(time.Minute), unfenced: "pods here cannot reach each other even where a NetworkPolicy allows it, " +
			"so nothing shows that one is enforced; let pods of this namespace connect to each other on port 8765"}
	}
	return finding{until: time.Now().Add(time.Hour)}
}

type probeMachine struct {
	blueprint
	address string
}

func (m *probeMachine) launch(ctx context.Context) (err error) {
	if m.spec, err = engine.Check(m.spec); err != nil {
		return err
	}
	job, err := m.ensureJob(ctx)
	if err == nil {
		m.address, err = m.start(ctx, job, "")
	}
	return err
}

// awaitReach reports whether connecting to address comes to have the wanted outcome. The first tries may differ,
// since a network plugin may learn of a pod after it has started. One try proves nothing, since a busy node
// can make it time out.
func (m *probeMachine) awaitReach(ctx context.Context, want bool, address string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	agent, err := client.New(m.spec.Secret, func(ctx context.Context) (net.Conn, error) { return m.Dial(ctx, machine.Ref{Address: m.address}) })
	if err != nil {
		return false, err
	}
	defer agent.Close()
	const needed, grace = 3, 4
	for try, run := 0, 0; try < grace || run > 0; try++ {
		request := wire.Request{ExecID: rand.Text(), Command: []string{"hutch", "engine", "reach", address}}
		var poll wire.Poll
		for err = agent.Submit(ctx, request); err == nil && poll.Result == nil; {
			poll, err = agent.Poll(ctx, request.ExecID, client.Cursor{Seq: poll.Cursor}, 5*time.Second)
		}
		switch {
		case err != nil:
			return false, err
		case poll.Result.Stdout == fmt.Sprint(want):
			run++
			if run == needed {
				return true, nil
			}
			continue
		case poll.Result.Stdout != fmt.Sprint(!want):
			return false, engine.Errorf(machine.StartFailed, "`hutch engine reach` failed in the image %s: %s", m.spec.Image, engine.Tidy(poll.Result.Stderr))
		}
		run = 0
		if err := engine.Pause(ctx, time.Now(), 300*time.Millisecond); err != nil {
			return false, err
		}
	}
	return false, nil
}
