// Package kube runs each machine as a Kubernetes Job with one pod, a Secret and a NetworkPolicy.
//
// The calling process must be able to reach pods by their addresses, as it can inside the cluster. It
// needs the Role in deploy/base, and nothing more.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/engine"
)

// Config is the settings of a [Backend].
type Config struct {
	// Installation tells these machines from others in the namespace. It is required.
	Installation string
	// Agent is an image that has a static hutch binary on its PATH. It is required.
	Agent string
	// WorkspaceClaim is the PersistentVolumeClaim of the workspace root, and Workspace is where this process
	// sees the same files. Set both or neither.
	Workspace, WorkspaceClaim string
	// Libs and Refs are the claims of the read-only stores. Each may be empty.
	Libs, Refs string

	// Kubeconfig is a file. If it is empty, KUBECONFIG applies, then ~/.kube/config, then the pod's own account.
	Kubeconfig string
	// Namespace is by default the kubeconfig's, or the pod's own.
	Namespace    string
	NodeSelector map[string]string
	// Tolerations are written like taints: KEY, KEY=VALUE, and either with :EFFECT.
	Tolerations  []string
	RuntimeClass string
	// PullSecrets name the Secrets with which images are pulled.
	PullSecrets []string
	// GPUResource is nvidia.com/gpu by default.
	GPUResource string
	// PendingTimeout is how long a pod may wait for a node and its image. The default is 10 minutes.
	PendingTimeout time.Duration
	// TTL is how long the cluster keeps a dead machine that nobody removes. The default is an hour.
	TTL time.Duration
}

// Backend is a [machine.Backend] on Kubernetes.
type Backend struct {
	config       Config
	installation engine.Installation
	tolerations  []core.Toleration
	api          api
	finding      chan finding // holds the latest, unless someone is looking
}

var _ machine.Backend = (*Backend)(nil)

// New checks the settings. It does not call the cluster, which may be down for now.
func New(config Config) (_ *Backend, err error) {
	b := &Backend{finding: make(chan finding, 1)}
	b.finding <- finding{}
	if b.installation, err = engine.NewInstallation(config.Installation); err != nil {
		return nil, err
	}
	switch {
	case config.Agent == "":
		return nil, errors.New("the Kubernetes back end needs the name of an image that holds hutch; deploy/Dockerfile builds one")
	case (config.Workspace == "") != (config.WorkspaceClaim == ""):
		return nil, errors.New("a workspace on Kubernetes needs both its claim, and the folder where this process has it mounted")
	case config.PendingTimeout < 0 || config.TTL < 0:
		return nil, errors.New("the pending time-out and the TTL must not be negative")
	case config.Workspace != "":
		if _, err := os.Stat(config.Workspace); err != nil {
			return nil, err
		}
	}
	for _, text := range config.Tolerations {
		toleration, err := parseToleration(text)
		if err != nil {
			return nil, err
		}
		b.tolerations = append(b.tolerations, toleration)
	}
	if b.api, err = connect(config.Kubeconfig, config.Namespace); err != nil {
		return nil, fmt.Errorf("find the cluster: %w", err)
	}
	config.GPUResource = cmp.Or(config.GPUResource, "nvidia.com/gpu")
	config.PendingTimeout, config.TTL = cmp.Or(config.PendingTimeout, 10*time.Minute), cmp.Or(config.TTL, time.Hour)
	b.config = config
	return b, nil
}

func parseToleration(text string) (core.Toleration, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, exact := strings.Cut(pair, "=")
	t := core.Toleration{Key: key, Value: value, Effect: core.TaintEffect(effect), Operator: core.TolerationOpExists}
	if exact {
		t.Operator = core.TolerationOpEqual
	}
	if key == "" || !slices.Contains([]string{"", "NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) {
		return t, fmt.Errorf("the toleration %q is not like KEY, KEY=VALUE or KEY=VALUE:NoSchedule", text)
	}
	return t, nil
}

// Liveness implements [machine.Backend].
func (b *Backend) Liveness(ctx context.Context, id string) (machine.Liveness, error) {
	var s snapshot
	if _, ok := b.installation.Name(id); ok {
		var err error
		if s, err = b.look(ctx, id); err != nil {
			return machine.Liveness{}, err
		}
	}
	return s.liveness(), nil
}

// Dial implements [machine.Backend]. It does not call the cluster's API.
func (b *Backend) Dial(ctx context.Context, ref machine.Ref) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 3 * time.Second} // the address of a pod that is gone often answers nothing
	return dialer.DialContext(ctx, "tcp", ref.Address)
}

// removeTimeout is how long Remove waits for a node to confirm that a pod has ended.
const removeTimeout = time.Minute

// Remove implements [machine.Backend]. The pod goes first, so that it never runs without its NetworkPolicy.
func (b *Backend) Remove(ctx context.Context, id string) error {
	name, ok := b.installation.Name(id)
	if !ok {
		return nil
	}
	if err := b.removePods(ctx, id); err != nil {
		return err
	}
	job, err := b.api.job(ctx, name)
	if job == nil {
		return err
	}
	engine.Unmark(b.config.Workspace, machine.Spec{
		Identity: machine.Identity{ID: id}, Workspace: job.Annotations[engine.LabelWorkspace], Step: job.Annotations[engine.LabelStep],
	})
	if err := errors.Join(b.api.delete(ctx, secrets, name), b.api.delete(ctx, policies, policyName(job))); err != nil {
		return err
	}
	if err := b.api.delete(ctx, jobs, name); err != nil {
		return err
	}
	return b.removePods(ctx, id) // a Job that was just starting may have made one meanwhile
}

func (b *Backend) removePods(ctx context.Context, id string) error {
	for began := time.Now(); ; {
		left, err := b.pods(ctx, engine.LabelMachine+"="+id)
		if err != nil || len(left) == 0 {
			return err
		}
		for _, pod := range left {
			if pod.DeletionTimestamp == nil {
				err = errors.Join(err, b.api.delete(ctx, pods, pod.Name))
			} else if time.Since(began) > removeTimeout {
				err = fmt.Errorf("the node %s has not confirmed that the pod %s has ended", pod.Spec.NodeName, pod.Name)
			}
		}
		if err == nil {
			err = engine.Pause(ctx, began, 200*time.Millisecond)
		}
		if err != nil {
			return err
		}
	}
}

// List implements [machine.Backend]. The machines of a network probe are left out while it may be running.
func (b *Backend) List(ctx context.Context) (entries []machine.Entry, err error) {
	for page := ""; ; {
		var list batch.JobList
		err := b.api.Get().AbsPath(b.api.path(jobs)).Param("labelSelector", engine.LabelInstallation+"="+string(b.installation)).
			Param("limit", "500").Param("continue", page).Do(ctx).Into(&list)
		if err != nil {
			return nil, err
		}
		for _, job := range list.Items {
			created := job.CreationTimestamp.Time
			if job.Labels[labelProbe] == "" || time.Since(created) > b.config.PendingTimeout+2*startTimeout {
				entries = append(entries, machine.Entry{ID: job.Labels[engine.LabelMachine], Owner: job.Annotations[engine.LabelOwner], Created: created})
			}
		}
		if page = list.Continue; page == "" {
			return entries, nil
		}
	}
}
