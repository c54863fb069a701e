package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/engine"
)

// snapshot is what the cluster shows of a machine.
type snapshot struct {
	pod     *core.Pod
	job     *batch.Job // looked up only if there is no pod
	warning string     // the latest about either, while the machine is pending
}

// pods gives those of the installation's that match a label's selector.
func (b *Backend) pods(ctx context.Context, label string) ([]core.Pod, error) {
	var list core.PodList
	selector := fmt.Sprintf("%s=%s,%s", engine.LabelInstallation, b.installation, label)
	err := b.api.Get().AbsPath(b.api.path(pods)).Param("labelSelector", selector).Do(ctx).Into(&list)
	return list.Items, err
}

// look asks for the pod before the Job, because a Job counts its pod as ended before it lets the pod vanish.
func (b *Backend) look(ctx context.Context, id string) (s snapshot, err error) {
	found, err := b.pods(ctx, engine.LabelMachine+"="+id)
	if err != nil {
		return s, err
	}
	if len(found) > 0 {
		s.pod = &found[0]
	} else if s.job, err = b.api.job(ctx, b.installation.Prefix()+id); err != nil {
		return s, err
	}
	if s.job != nil && suspended(s.job) {
		s.warning = b.probeDelay(ctx)
	} else if s.liveness().State == machine.Pending {
		s.warning = b.latestWarning(ctx, s)
	}
	return s, nil
}

// probeDelay says why a probe's pods are pending, if they are. A machine that waits for them would be too.
func (b *Backend) probeDelay(ctx context.Context) string {
	found, _ := b.pods(ctx, labelProbe)
	for _, pod := range found {
		if l := (snapshot{pod: &pod}).liveness(); l.State == machine.Pending {
			return "waiting for the NetworkPolicy probe: " + l.Reason
		}
	}
	return ""
}

// latestWarning only explains, so it gives nothing where it cannot ask.
func (b *Backend) latestWarning(ctx context.Context, s snapshot) string {
	selector := "type=Warning,involvedObject.uid="
	if s.pod != nil {
		selector += string(s.pod.UID)
	} else {
		selector += string(s.job.UID)
	}
	var list core.EventList
	if b.api.Get().AbsPath(b.api.path(events)).Param("fieldSelector", selector).Do(ctx).Into(&list) != nil || len(list.Items) == 0 {
		return ""
	}
	return engine.Tidy(slices.MaxFunc(list.Items, func(a, b core.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }).Message)
}

func dead(reason string) machine.Liveness {
	return machine.Liveness{State: machine.Dead, Reason: reason}
}

func (s snapshot) liveness() machine.Liveness {
	if s.pod == nil {
		return s.withoutPod()
	}
	status := s.pod.Status
	ended := status.Phase == core.PodFailed || status.Phase == core.PodSucceeded
	verdict := dead(sentence(status.Reason, status.Message))
	for _, c := range s.containers() {
		if t := c.State.Terminated; t != nil && (c.Name == agentContainer || t.ExitCode != 0) {
			// Its message is left out, since the workload can write that. On cgroup v2 this is how a single
			// command's lack of memory shows too, unless the kubelet has singleProcessOOMKill.
			ended, verdict.OOM = true, t.Reason == "OOMKilled" && t.ExitCode != 0
			verdict.Reason = cmp.Or(verdict.Reason, fmt.Sprintf("%s: the container exited with status %d", t.Reason, t.ExitCode))
			break
		}
	}
	disruption := s.condition(core.DisruptionTarget, core.ConditionTrue)
	switch {
	case !ended && status.Phase == core.PodRunning:
		return machine.Liveness{State: machine.Alive}
	case !ended:
		return machine.Liveness{State: machine.Pending, Reason: s.delay()}
	case status.Reason == "Evicted":
		verdict.Evicted = true
	case disruption != "":
		verdict.Evicted, verdict.Reason = true, disruption
	case s.pod.DeletionTimestamp != nil && !verdict.OOM:
		verdict.Reason = "the pod was deleted"
	}
	return verdict
}

func (s snapshot) withoutPod() machine.Liveness {
	if s.job == nil {
		return dead("the Job is gone")
	}
	status := s.job.Status
	for _, c := range status.Conditions {
		if c.Status == core.ConditionTrue && c.Reason == batch.JobReasonPodFailurePolicy { // whose one rule is about disruptions
			return machine.Liveness{State: machine.Dead, Evicted: true, Reason: "the pod was evicted: " + engine.Tidy(c.Message)}
		}
	}
	uncounted := cmp.Or(status.UncountedTerminatedPods, new(batch.UncountedTerminatedPods))
	if int(status.Failed+status.Succeeded)+len(uncounted.Failed)+len(uncounted.Succeeded) > 0 {
		return dead("the pod was deleted")
	}
	return machine.Liveness{State: machine.Pending, Reason: cmp.Or(s.warning, "the Job has no pod yet")}
}

func (s snapshot) containers() []core.ContainerStatus {
	if s.pod == nil {
		return nil
	}
	return slices.Concat(s.pod.Status.InitContainerStatuses, s.pod.Status.ContainerStatuses)
}

// condition describes one of the pod's conditions, if it has that status.
func (s snapshot) condition(kind core.PodConditionType, status core.ConditionStatus) string {
	for _, c := range s.pod.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return cmp.Or(sentence(c.Reason, c.Message), string(kind))
		}
	}
	return ""
}

// delay says why a pod is pending.
func (s snapshot) delay() string {
	for _, c := range s.containers() {
		if w := c.State.Waiting; w != nil && w.Message != "" {
			return sentence(w.Reason, w.Message)
		}
	}
	return cmp.Or(s.condition(core.PodScheduled, core.ConditionFalse), s.warning, "the pod is starting")
}

// failure is the final error of a machine that has not started and never will, or nil.
func (s snapshot) failure() error {
	has := func(text string, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	var lastWords string
	for _, c := range s.containers() {
		if t := c.State.Terminated; t != nil && t.Message != "" {
			lastWords = ": " + engine.Tidy(t.Message)
		}
		switch w := c.State.Waiting; {
		case w == nil || has(w.Message, "QPS exceeded", "timed out waiting", "deadline exceeded"): // a busy node tries again
		case has(w.Reason, "ErrImage", "ImagePullBackOff", "InvalidImageName"):
			return engine.Errorf(machine.ImageMissing, "the image %s: %s", c.Image, sentence(w.Reason, w.Message))
		case has(w.Reason, "CreateContainerConfigError", "CreateContainerError", "RunContainerError"):
			return engine.Errorf(machine.StartFailed, "the machine did not start: %s", sentence(w.Reason, w.Message))
		}
	}
	if l := s.liveness(); l.State == machine.Dead {
		return engine.Errorf(machine.StartFailed, "the machine did not start: %s%s", l.Reason, lastWords)
	}
	// A quota, unlike these, may have room later.
	if s.pod == nil && has(s.warning, "violates PodSecurity", "RuntimeClass", "denied the request", "denied request", "is invalid", "usage per") {
		return engine.Errorf(machine.StartFailed, "the cluster refuses the pod: %s", s.warning)
	}
	return nil
}

func sentence(reason, message string) string {
	return strings.Trim(engine.Tidy(reason+": "+message), ": ")
}
