package kube

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/engine"
	"github.com/hutch-sandbox/hutch/machine/internal/paths"
	"github.com/hutch-sandbox/hutch/policy"
)

const (
	agentContainer = "agent"
	agentPort      = 8765
	secretVariable = "SANDBOX_CALLBACK_SECRET"

	labelApp   = "app.kubernetes.io/name"
	labelProbe = "hutch/probe"
	// annotationUnfenced records why the NetworkPolicy was found not to hold, for whoever adopts the machine.
	annotationUnfenced = "hutch/unfenced"
)

// blueprint is all that decides a machine's objects.
type blueprint struct {
	*Backend
	spec     machine.Spec
	callback engine.Callback
	egress   egressPlan
	probe    string // the id of the probe that the machine is part of, if any
}

func (p blueprint) name() string { return p.installation.Prefix() + p.spec.ID }

func (p blueprint) selector() map[string]string {
	return map[string]string{engine.LabelInstallation: string(p.installation), engine.LabelMachine: p.spec.ID}
}

func (p blueprint) labels() map[string]string {
	labels := p.selector()
	labels[labelApp] = "hutch-machine"
	if p.probe != "" {
		labels[labelProbe] = p.probe
	}
	return labels
}

// ownedBy names an object that the cluster deletes with the Job.
func (p blueprint) ownedBy(job *batch.Job, name string) meta.ObjectMeta {
	return meta.ObjectMeta{Name: name, Labels: p.labels(), OwnerReferences: []meta.OwnerReference{
		{APIVersion: "batch/v1", Kind: "Job", Name: job.Name, UID: job.UID},
	}}
}

// variables gives the container's variables. All go by way of the Secret:
// in a pod's spec anyone could read them, and a value of $(NAME) would expand to the agent's secret.
func (p blueprint) variables() map[string]string {
	values := engine.Env(p.spec, paths.Mounted(p.spec, p.config.Libs, p.config.Refs))
	values[secretVariable] = p.spec.Secret
	if p.spec.GPUs != 0 {
		delete(values, engine.GPUVariable) // the device plugin's to set
	}
	return values
}

func (p blueprint) secret(job *batch.Job) *core.Secret {
	secret := &core.Secret{ObjectMeta: p.ownedBy(job, job.Name), Immutable: new(true), Data: map[string][]byte{}}
	for name, value := range p.variables() {
		secret.Data[name] = []byte(value)
	}
	for _, file := range engine.Accounts(p.spec) {
		secret.Data[fileKey(file.Name)] = []byte(file.Content)
	}
	return secret
}

// fileKey gives a file's key in the Secret. No variable has such a name.
func fileKey(name string) string { return "file." + path.Base(name) }

// job is suspended, so that its Secret and NetworkPolicy can be made its own before it has a pod.
func (p blueprint) job() *batch.Job {
	return &batch.Job{
		ObjectMeta: meta.ObjectMeta{Name: p.name(), Labels: p.labels(), Annotations: map[string]string{
			engine.LabelOwner: p.spec.Owner, engine.LabelWorkspace: p.spec.Workspace, engine.LabelStep: p.spec.Step,
		}},
		Spec: batch.JobSpec{
			Suspend: new(true), BackoffLimit: new(int32(0)), TTLSecondsAfterFinished: new(int32(min(p.config.TTL.Seconds(), 1<<30))),
			// With this rule the Job remembers an eviction after its pod is gone.
			PodFailurePolicy: &batch.PodFailurePolicy{Rules: []batch.PodFailurePolicyRule{{
				Action:          batch.PodFailurePolicyActionFailJob,
				OnPodConditions: []batch.PodFailurePolicyOnPodConditionsPattern{{Type: core.DisruptionTarget, Status: core.ConditionTrue}},
			}}},
			Template: core.PodTemplateSpec{
				ObjectMeta: meta.ObjectMeta{Labels: p.labels(), Annotations: map[string]string{
					"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true",
				}},
				Spec: p.pod(),
			},
		},
	}
}

func (p blueprint) pod() core.PodSpec {
	user := p.spec.Policy.User
	pod := core.PodSpec{
		RestartPolicy: core.RestartPolicyNever, AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		TerminationGracePeriodSeconds: new(int64(1)), // with 0, a pod's record vanishes while it still runs
		NodeSelector:                  p.config.NodeSelector, Tolerations: p.tolerations,
		SecurityContext: &core.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(user.UID)), RunAsGroup: new(int64(user.GID)),
			SeccompProfile: &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault},
		},
	}
	if p.config.RuntimeClass != "" {
		pod.RuntimeClassName = &p.config.RuntimeClass
	}
	for _, name := range p.config.PullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, core.LocalObjectReference{Name: name})
	}
	for _, addr := range p.callback.Addrs {
		if addr.String() != p.callback.Host { // the pod may not ask a name server
			pod.HostAliases = append(pod.HostAliases, core.HostAlias{IP: addr.String(), Hostnames: []string{strings.ToLower(p.callback.Host)}})
		}
	}

	own := engine.OwnDir(p.spec)
	install := p.container("install", p.config.Agent, "hutch", "agent", "--install", own+"/bin/hutch")
	install.VolumeMounts = []core.VolumeMount{{Name: "agent", MountPath: own + "/bin"}}
	var enter []string
	if p.config.RuntimeClass != "" {
		enter = []string{engine.EnsureSeccomp}
	}
	agent := p.container(agentContainer, p.spec.Image, engine.Command(p.spec, own+"/bin/hutch", enter, []string{
		fmt.Sprintf("--listen=0.0.0.0:%d", agentPort), "--spool=" + own + "/spool",
	})...)
	for _, name := range slices.Sorted(maps.Keys(p.variables())) {
		agent.Env = append(agent.Env, core.EnvVar{Name: name, ValueFrom: &core.EnvVarSource{
			SecretKeyRef: &core.SecretKeySelector{LocalObjectReference: core.LocalObjectReference{Name: p.name()}, Key: name},
		}})
	}
	if p.spec.GPUs > 0 {
		agent.Resources.Limits[core.ResourceName(p.config.GPUResource)] = *resource.NewQuantity(int64(p.spec.GPUs), resource.DecimalSI)
	}
	pod.Volumes, agent.VolumeMounts = p.volumes(own)
	if p.spec.Interactive {
		p.addAccount(&pod, &install, &agent)
	}
	pod.InitContainers, pod.Containers = []core.Container{install}, []core.Container{agent}
	return pod
}

// addAccount gives an interactive machine its user and its home. The first container makes that, since one that the
// kubelet made would be root's, and git and ssh distrust such a home.
func (p blueprint) addAccount(pod *core.PodSpec, install, agent *core.Container) {
	const home = "home"
	install.Command = append(install.Command, "--interactive", "--dir="+path.Join(engine.Scratch, home))
	install.VolumeMounts = append(install.VolumeMounts, core.VolumeMount{Name: "scratch", MountPath: engine.Scratch})
	agent.VolumeMounts = append(agent.VolumeMounts, core.VolumeMount{Name: "scratch", MountPath: machine.HomeDir, SubPath: home})
	accounts := &core.SecretVolumeSource{SecretName: p.name()}
	for _, file := range engine.Accounts(p.spec) {
		key := fileKey(file.Name)
		accounts.Items = append(accounts.Items, core.KeyToPath{Key: key, Path: key})
		agent.VolumeMounts = append(agent.VolumeMounts, core.VolumeMount{Name: "accounts", MountPath: file.Name, SubPath: key, ReadOnly: true})
	}
	pod.Volumes = append(pod.Volumes, core.Volume{Name: "accounts", VolumeSource: core.VolumeSource{Secret: accounts}})
}

// container requests what it is limited to, which is the cluster's default.
func (p blueprint) container(name, image string, command ...string) core.Container {
	c := core.Container{
		Name: name, Image: image, WorkingDir: "/", TerminationMessagePolicy: core.TerminationMessageFallbackToLogsOnError,
		Resources: core.ResourceRequirements{Limits: core.ResourceList{}},
		SecurityContext: &core.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &core.Capabilities{Drop: []core.Capability{"ALL"}},
		},
	}
	for _, arg := range command {
		c.Command = append(c.Command, strings.ReplaceAll(arg, "$", "$$")) // or a step named $(NAME) would expand
	}
	if memory := quantity(p.spec.Policy.Limits.Memory); memory != nil {
		c.Resources.Limits[core.ResourceMemory] = *memory
	}
	if p.spec.CPUs > 0 {
		c.Resources.Limits[core.ResourceCPU] = *resource.NewMilliQuantity(int64(min(max(p.spec.CPUs, 0.01), 1e6)*1000), resource.DecimalSI)
	}
	return c
}

func (p blueprint) volumes(own string) (volumes []core.Volume, mounts []core.VolumeMount) {
	empty := func(name string, medium core.StorageMedium, size policy.Size) {
		volumes = append(volumes, core.Volume{Name: name, VolumeSource: core.VolumeSource{
			EmptyDir: &core.EmptyDirVolumeSource{Medium: medium, SizeLimit: quantity(size)},
		}})
	}
	claim := func(name, claim string, readOnly bool) {
		volumes = append(volumes, core.Volume{Name: name, VolumeSource: core.VolumeSource{
			PersistentVolumeClaim: &core.PersistentVolumeClaimVolumeSource{ClaimName: claim, ReadOnly: readOnly},
		}})
	}
	limits := p.spec.Policy.Limits
	empty("agent", core.StorageMediumDefault, policy.Unlimited)
	empty("scratch", core.StorageMediumMemory, limits.Scratch)
	empty("spool", core.StorageMediumDefault, spoolSize(limits))
	mounts = []core.VolumeMount{
		{Name: "agent", MountPath: own + "/bin", ReadOnly: true},
		{Name: "spool", MountPath: own + "/spool"},
		{Name: "scratch", MountPath: engine.Scratch, SubPath: "tmp"},
		{Name: "scratch", MountPath: "/dev/shm", SubPath: "shm"},
	}
	if p.spec.Workspace != "" {
		claim("workspace", p.config.WorkspaceClaim, false)
	}
	for _, m := range engine.Mounts(p.spec) {
		if m.Source == "." {
			m.Source = ""
		}
		mounts = append(mounts, core.VolumeMount{Name: "workspace", MountPath: m.Target, SubPath: m.Source, ReadOnly: !m.Writable})
	}
	for _, store := range [][3]string{{"libs", p.config.Libs, machine.LibsDir}, {"refs", p.config.Refs, machine.RefsDir}} {
		if store[1] != "" {
			claim(store[0], store[1], true)
			mounts = append(mounts, core.VolumeMount{Name: store[0], MountPath: store[2], ReadOnly: true})
		}
	}
	return volumes, mounts
}

// spoolSize is what the node's disk may hold for the pod before the kubelet evicts it. Commands can write
// in the agent's spool too.
func spoolSize(limits policy.Limits) policy.Size {
	if limits.Output == policy.Unlimited || limits.Scratch == policy.Unlimited {
		return policy.Unlimited
	}
	return limits.Output + limits.Scratch
}

func quantity(size policy.Size) *resource.Quantity {
	if size < 0 {
		return nil
	}
	return resource.NewQuantity(int64(size), resource.BinarySI)
}
