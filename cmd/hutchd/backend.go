package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/hutchd/server"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/docker"
	"github.com/hutch-sandbox/hutch/machine/kube"
	"github.com/hutch-sandbox/hutch/machine/local"
)

// backendOptions are the flags that say where machines are made.
type backendOptions struct {
	kind, workspace, libs, refs string
	docker                      docker.Config
	kube                        kube.Config
	only                        map[string]string // the back end of each flag that is for one
	site                        site              // once it is open
}

func (b *backendOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&b.kind, "backend", "local", "make machines with `NAME`: local, docker or kube")
	flags.StringVar(&b.workspace, "workspace", "", "the workspace root: the `DIR` beneath which requests may name workspaces")
	flags.StringVar(&b.libs, "libs", "", "give jobs `DIR` at $HUTCH_LIBS, usually /mnt/libs, read-only; on Kubernetes, a claim")
	flags.StringVar(&b.refs, "refs", "", "give jobs `DIR` at $HUTCH_REFS, usually /mnt/refs, read-only; on Kubernetes, a claim")
	b.only = map[string]string{}
	group := func(kind string, add func(*pflag.FlagSet)) {
		own := pflag.NewFlagSet(kind, pflag.ContinueOnError)
		own.SortFlags = false
		add(own)
		own.VisitAll(func(flag *pflag.Flag) {
			b.only[flag.Name], flag.Usage = kind, kind+": "+flag.Usage
			flags.AddFlag(flag)
		})
	}
	group("docker", func(flags *pflag.FlagSet) {
		flags.StringVar(&b.docker.Host, "docker-host", "", "the engine's `URL` (default $DOCKER_HOST, or the usual socket)")
		flags.StringVar(&b.docker.Agent, "agent", "", "the `PATH` of a static hutch binary (default: the one beside hutchd, or on PATH)")
		flags.StringVar(&b.docker.Platform, "platform", "", "the images' `PLATFORM`, such as linux/arm64")
		flags.StringVar(&b.docker.Runtime, "runtime", "", "the container runtime's `NAME`, such as runsc")
	})
	group("kube", func(flags *pflag.FlagSet) {
		flags.StringVar(&b.kube.Agent, "agent-image", "", "an image, by `NAME`, that has a static hutch on its PATH")
		flags.StringVar(&b.kube.Kubeconfig, "kubeconfig", "", "a `FILE` (default $KUBECONFIG, ~/.kube/config, or the pod's own account)")
		flags.StringVar(&b.kube.Namespace, "namespace", "", "the machines' `NAMESPACE`")
		flags.StringVar(&b.kube.WorkspaceClaim, "workspace-claim", "", "the `CLAIM` that is mounted at --workspace")
		flags.StringToStringVar(&b.kube.NodeSelector, "node-selector", nil, "choose nodes by `KEY=VALUE`")
		flags.StringArrayVar(&b.kube.Tolerations, "toleration", nil, "tolerate the taint `KEY[=VALUE][:EFFECT]`")
		flags.StringVar(&b.kube.RuntimeClass, "runtime-class", "", "the RuntimeClass's `NAME`")
		flags.StringArrayVar(&b.kube.PullSecrets, "pull-secret", nil, "pull images with the Secret `NAME`")
		flags.StringVar(&b.kube.GPUResource, "gpu-resource", "", "the `NAME` of a GPU (default nvidia.com/gpu)")
		flags.Var(policyflag.Value("DURATION", func(text string) (err error) {
			if b.kube.PendingTimeout, err = units.ParseDuration(text); b.kube.PendingTimeout < 0 {
				b.kube.PendingTimeout = 1 << 62
			}
			return err
		}), "pending-timeout", "let a pod wait this long for a node (default 10m)")
	})
}

func (b *backendOptions) check(flags *pflag.FlagSet, hasImage bool) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if kind := b.only[flag.Name]; kind != "" && kind != b.kind {
			err = fmt.Errorf("--%s is for --backend %s", flag.Name, kind)
		}
	})
	switch {
	case b.kind != "local" && b.kind != "docker" && b.kind != "kube":
		return fmt.Errorf("--backend is local, docker or kube, and not %q", b.kind)
	case b.kind != "local" && !hasImage:
		return fmt.Errorf("--backend %s needs --image", b.kind)
	case b.kind == "kube" && b.kube.Agent == "":
		return errors.New("--backend kube needs --agent-image; deploy/Dockerfile builds one")
	}
	return err
}

// site is where an installation's machines are. A host that looked elsewhere would take them for dead.
type site struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	// Dir has the machines' state, and Mark is in a file there that shows it to be the same directory.
	Dir  string `json:"dir,omitempty"`
	Mark string `json:"mark,omitempty"`
}

const markFile = "site"

func (b *backendOptions) open(ctx context.Context, db *store.DB, data dataDir, host string) (machine.Backend, error) {
	installation, err := db.Installation(ctx)
	if err != nil {
		return nil, err
	}
	here := site{Kind: b.kind, Namespace: b.kube.Namespace}
	if b.kind != "kube" { // a directory for each, so that another database's hutchd never reaps these
		here.Dir = data.path(filepath.Join(b.kind, installation[:8]))
	}
	if here, err = chooseSite(ctx, db, here, host); err != nil {
		return nil, err
	}
	b.site = here
	switch b.kind {
	case "docker":
		c := b.docker
		c.Installation, c.Dir, c.Workspace, c.Libs, c.Refs = installation, filepath.Join(here.Dir, "machines"), b.workspace, b.libs, b.refs
		if c.Agent == "" {
			if c.Agent, err = findAgent(); err != nil {
				return nil, err
			}
		}
		return docker.New(c)
	case "kube":
		c := b.kube
		c.Installation, c.Workspace, c.Libs, c.Refs = installation, b.workspace, b.libs, b.refs
		return kube.New(c)
	}
	return local.New(local.Config{Dir: filepath.Join(here.Dir, "machines"), Workspace: b.workspace, Libs: b.libs, Refs: b.refs})
}

// chooseSite gives the site that the database has, if this host can use it. Otherwise it moves the
// installation here, unless that would strand running machines or another host.
func chooseSite(ctx context.Context, db *store.DB, here site, host string) (_ site, err error) {
	if here.Dir != "" {
		if err = os.MkdirAll(here.Dir, 0o700); err == nil {
			here.Mark, err = dataDir(here.Dir).random(markFile)
		}
		if err != nil {
			return here, err
		}
	}
	own, _ := json.Marshal(here)
	text, err := db.Setting(ctx, "site", string(own))
	if err != nil || text == string(own) {
		return here, err
	}
	var stored site
	_ = json.Unmarshal([]byte(text), &stored)
	if mark, _ := readLine(filepath.Join(stored.Dir, markFile)); stored.Kind == here.Kind && stored.Mark != "" && stored.Mark != here.Mark && mark == stored.Mark {
		return stored, nil // another hutchd's on this host
	}
	hosts, err := db.Holders(ctx, server.HostLeases, false)
	if err != nil {
		return here, err
	}
	running, err := db.RunningMachines(ctx)
	switch moved := stored.Mark != "" && stored.Mark == here.Mark; {
	case err != nil:
		return here, err
	case moved:
	case slices.ContainsFunc(hosts, func(other string) bool { return other != host }):
		return here, fmt.Errorf("another hutchd on this database has its machines elsewhere (%s); local and docker machines are shared only on one host, so use --backend kube, or another database", stored)
	case len(running) > 0 && (stored.Kind != here.Kind || stored.Namespace != here.Namespace):
		return here, fmt.Errorf("%d machines are running elsewhere (%s); start hutchd as before, and let them finish or delete them", len(running), stored)
	}
	return here, db.SetSetting(ctx, "site", string(own))
}

func (s site) String() string { return fmt.Sprintf("--backend %s, in %q", s.Kind, s.Dir+s.Namespace) }

// findAgent gives the hutch binary that goes with this hutchd.
func findAgent() (string, error) {
	self, _ := os.Executable()
	for _, name := range []string{filepath.Join(filepath.Dir(self), "hutch"), "hutch"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("the hutch binary is neither beside hutchd nor on PATH; name it with --agent")
}
