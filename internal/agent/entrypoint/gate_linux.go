package entrypoint

import (
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/egress/redirect"
	"github.com/hutch-sandbox/hutch/internal/egress/secret"
)

// lifetime is that of the authority behind secrets. A machine has no limit on time.
const lifetime = 365 * 24 * time.Hour

// Serve carries the connections of the machine whose pid namespace this process shares, and so ends with
// it. It starts as root, and has given up every privilege before the machine's agent starts. It returns
// only if it fails.
func (g Gate) Serve() error {
	filter, err := g.filter()
	if err != nil {
		return err
	}
	traffic, err := redirect.Prepare(machineSocket)
	if err != nil {
		return err
	}
	if err := traffic.Serve(filter); err != nil {
		return err
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(g.User), syscall.Setuid(g.User),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)); err != nil {
		return fmt.Errorf("become user %d: %w", g.User, err)
	}
	bundle, env, err := filter.Guest(path.Join(g.Dir, bundleFile))
	if err != nil {
		return err
	}
	if err := g.publish(bundleFile, bundle); err != nil {
		return err
	}
	if err := g.publish(readyFile, []byte(strings.Join(env, "\n"))); err != nil {
		return err
	}
	select {}
}

func (g Gate) filter() (_ *egress.Filter, err error) {
	rules := func(texts []string) netrule.List {
		list, parseErr := netrule.ParseList(texts)
		err = errors.Join(err, parseErr)
		return list
	}
	config := egress.Config{
		Rules: egress.Rules{Allow: rules(g.Allow), Deny: rules(g.Deny)}, Lifetime: lifetime,
		Getenv: func(name string) string {
			if name == "SSL_CERT_FILE" {
				return path.Join(g.Dir, RootsFile)
			}
			return g.Env[name]
		},
	}
	for _, s := range g.Secrets {
		config.Secrets = append(config.Secrets, secret.Secret{
			Name: s.Name, Value: secret.Value(s.Value),
			Hosts: rules(s.Hosts), Query: rules(s.Query), Form: rules(s.Form), JSON: rules(s.JSON),
		})
	}
	if err != nil {
		return nil, err
	}
	return egress.New(config)
}

func (g Gate) publish(name string, content []byte) error {
	name = path.Join(g.Dir, name)
	if err := os.WriteFile(name+".new", content, 0o644); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

// machineSocket makes a socket in the network namespace of pid 1.
func machineSocket(domain, kind, proto int) (int, error) {
	runtime.LockOSThread()
	own, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return -1, err
	}
	defer func() { _ = own.Close() }()
	machine, err := os.Open("/proc/1/ns/net")
	if err != nil {
		return -1, err
	}
	defer func() { _ = machine.Close() }()
	ownInfo, _ := own.Stat()
	if info, err := machine.Stat(); err != nil || ownInfo == nil || os.SameFile(info, ownInfo) {
		return -1, errors.New("pid 1 has no network namespace of its own")
	}
	if err := unix.Setns(int(machine.Fd()), unix.CLONE_NEWNET); err != nil {
		return -1, fmt.Errorf("enter the machine's network: %w", err)
	}
	fd, socketErr := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, proto)
	if err := unix.Setns(int(own.Fd()), unix.CLONE_NEWNET); err != nil {
		return -1, fmt.Errorf("leave the machine's network: %w", err)
	}
	runtime.UnlockOSThread()
	return fd, socketErr
}
