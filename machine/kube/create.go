package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	batch "k8s.io/api/batch/v1"
	status "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/engine"
	"github.com/hutch-sandbox/hutch/machine/internal/paths"
	"github.com/hutch-sandbox/hutch/policy"
)

// startTimeout is how long the agent of a running pod has to answer.
const startTimeout = time.Minute

// Create implements [machine.Backend]. The first call, and one an hour after that, also finds out whether
// the cluster enforces NetworkPolicy, with two small pods.
func (b *Backend) Create(ctx context.Context, spec machine.Spec) (machine.Ref, error) {
	ref, err := b.create(ctx, spec)
	if finished := engine.Finish(ctx, b, spec.ID, err); !status.IsForbidden(finished) { // without the Role, nothing was made either
		err = finished
	}
	return ref, err
}

func (b *Backend) create(ctx context.Context, spec machine.Spec) (_ machine.Ref, err error) {
	if spec, err = engine.Check(spec); err != nil {
		return machine.Ref{}, err
	}
	p := blueprint{Backend: b, spec: spec, egress: planEgress(spec.Policy.Network)}
	report := p.judge()
	if err := report.Refusal(); err != nil {
		return machine.Ref{}, err
	}
	if p.callback, err = engine.ResolveCallback(ctx, spec.Callback); err != nil {
		return machine.Ref{}, err
	}
	job, err := p.ensureJob(ctx)
	if err != nil {
		return machine.Ref{}, err
	}
	unfenced := job.Annotations[annotationUnfenced]
	if suspended(job) {
		if unfenced, err = b.unfenced(ctx); err == nil && unfenced == "" {
			unfenced, err = b.foreignEgress(ctx, job)
		}
		if err != nil {
			return machine.Ref{}, err
		}
	}
	if unfenced != "" {
		delete(report.Mechanisms, plan.Network)
		report.Downgrade(plan.Network, "%s", unfenced)
		if err := report.Refusal(); err != nil {
			return machine.Ref{}, err
		}
	}
	address, err := p.start(ctx, job, unfenced)
	if err != nil {
		return machine.Ref{}, err
	}
	engine.Unmark(b.config.Workspace, spec)
	return machine.Ref{ID: spec.ID, Address: address, Dir: engine.Dir(spec), Paths: paths.Mounted(spec, b.config.Libs, b.config.Refs), Report: report.Report}, nil
}

// judge says what any cluster enforces of the spec.
func (p blueprint) judge() *engine.Report {
	r, pol := engine.NewReport(p.spec), p.spec.Policy
	r.Mechanisms[plan.Network] = "NetworkPolicy"
	if p.config.RuntimeClass == "" {
		r.Mechanisms[plan.Privilege] += ", the runtime's seccomp profile"
	} else { // that profile if the runtime applies it, and otherwise hutch's
		r.Mechanisms[plan.Privilege] += ", a seccomp filter, the RuntimeClass " + p.config.RuntimeClass
		r.Note(plan.Privilege, "hutch cannot tell which kernel the RuntimeClass %s has; under gVisor, a command can open the agent's files and stop the agent", p.config.RuntimeClass)
	}
	const noPids = "a pod has no limit on processes but the kubelet's podPidsLimit"
	if n := pol.Limits.Processes; n != policy.Unlimited && n < machine.DefaultPolicy().Limits.Processes {
		r.Downgrade(plan.Resources, "%s; leave limits.processes out", noPids)
	} else if n != policy.Unlimited { // refusing the default would make everyone degrade, and lose the refusals that matter
		r.Enforced.Resources = false
		r.Note(plan.Resources, "%s, so limits.processes does not apply", noPids)
	}
	if len(p.egress.dropped) > 0 {
		r.Downgrade(plan.Network, "a NetworkPolicy knows neither names nor the host's loopback, so it leaves out %s; use addresses or ranges",
			strings.Join(p.egress.dropped, ", "))
	}
	if len(pol.Secrets) > 0 {
		r.Downgrade(plan.Network, "nothing puts hidden secrets into a pod's requests, so the machine gets none; use the local or Docker back end")
	}
	return r
}

func suspended(job *batch.Job) bool { return job.Spec.Suspend != nil && *job.Spec.Suspend }

// ensureJob gives the Job, whoever made it.
func (p blueprint) ensureJob(ctx context.Context) (*batch.Job, error) {
	refused := p.api.create(ctx, jobs, p.job())
	job, err := p.api.job(ctx, p.name())
	switch {
	case job != nil:
		return job, nil
	case refused != nil:
		return nil, verdict(refused)
	case err == nil:
		err = errors.New("the Job was deleted as soon as it was made")
	}
	return nil, err
}

// verdict makes a refusal final, unless waiting may lift it.
func verdict(err error) error {
	switch message := engine.Tidy(err.Error()); {
	case status.IsInvalid(err), status.IsBadRequest(err), status.IsRequestEntityTooLargeError(err):
		return engine.Errorf(machine.Invalid, "the cluster refuses the machine: %s", message)
	case status.IsForbidden(err) && !strings.Contains(message, "quota"), status.IsNotFound(err) && strings.HasPrefix(message, "namespaces"):
		return engine.Errorf(machine.StartFailed, "%s; deploy/base has the namespace and the Role that hutchd needs", message)
	}
	return err
}

// start gives the Job what it needs, lets it go, and waits for the agent's address.
func (p blueprint) start(ctx context.Context, job *batch.Job, unfenced string) (string, error) {
	if suspended(job) {
		if err := engine.Mark(p.config.Workspace, p.spec); err != nil {
			return "", err
		}
		err := p.api.create(ctx, policies, p.networkPolicy(job))
		if err == nil {
			err = p.api.create(ctx, secrets, p.secret(job))
		}
		if err == nil {
			type object = map[string]any
			err = p.api.patch(ctx, jobs, job.Name, object{
				"metadata": object{"uid": job.UID, "annotations": object{annotationUnfenced: unfenced}}, "spec": object{"suspend": false},
			})
		}
		if err != nil {
			return "", verdict(err)
		}
	}
	return p.await(ctx)
}

func (p blueprint) await(ctx context.Context) (string, error) {
	began, running := time.Now(), time.Time{}
	for {
		s, err := p.look(ctx, p.spec.ID)
		if err == nil {
			err = s.failure()
		}
		if err != nil {
			return "", err
		}
		if l := s.liveness(); l.State == machine.Pending && time.Since(s.since()) > p.config.PendingTimeout {
			code := machine.StartFailed
			if s.pod == nil || s.pod.Spec.NodeName == "" {
				code = machine.Unschedulable
			}
			return "", engine.Errorf(code, "the machine was still pending after %s: %s", p.config.PendingTimeout, l.Reason)
		}
		if address := s.address(); address != "" {
			err := engine.Health(ctx, func(ctx context.Context) (net.Conn, error) { return p.Dial(ctx, machine.Ref{Address: address}) })
			switch {
			case err == nil:
				return address, nil
			case running.IsZero():
				running = time.Now()
			case time.Since(running) > startTimeout && ctx.Err() == nil:
				return "", engine.Errorf(machine.StartFailed, "the agent did not answer within %s (%v); hutchd must be able to reach pods by their addresses", startTimeout, err)
			}
		}
		if err := engine.Pause(ctx, began, 150*time.Millisecond); err != nil {
			return "", fmt.Errorf("wait for the pod: %w", err)
		}
	}
}

// since is when a pending machine began to wait, by the cluster's clock, which outlasts any one caller.
func (s snapshot) since() time.Time {
	switch {
	case s.pod != nil:
		return s.pod.CreationTimestamp.Time
	case s.job.Status.StartTime != nil:
		return s.job.Status.StartTime.Time
	}
	return time.Now()
}

// address is empty until the pod runs.
func (s snapshot) address() string {
	if s.liveness().State != machine.Alive || s.pod.Status.PodIP == "" {
		return ""
	}
	return net.JoinHostPort(s.pod.Status.PodIP, strconv.Itoa(agentPort))
}
