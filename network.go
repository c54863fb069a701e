package hutch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/egress/secret"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
)

// NetworkDecision is the verdict on one connection or name, or a question for [SessionOptions.Ask].
type NetworkDecision struct {
	Host    string // a name or an address
	Port    int    // 0 for a DNS query
	Allowed bool
	Reason  string // why the rules do not allow it
}

// SecretResolver gives the value of one of the policy's secrets, from the run's context.
type SecretResolver func(ctx context.Context, name string) (string, error)

// WithSecrets has resolve supply the secrets that a run does not bring in [SessionOptions.Secrets].
func WithSecrets(resolve SecretResolver) Option { return func(r *Runner) { r.secrets = resolve } }

// network is a session's filter, and whatever brings traffic to it.
type network struct {
	filter  *egress.Filter
	traffic sandbox.Network // nil if the sandbox has no network of its own
	env     []string        // placeholders of secrets, and where the certificates are

	stranded []egress.Entry // hosts of secrets that no rule allows
}

// networkConfig gathers all that the filter needs, before anything is built.
func (s *Session) networkConfig(options SessionOptions, ceiling []string) (config egress.Config, err error) {
	rules := func(texts []string) netrule.List {
		list, parseErr := netrule.ParseList(texts)
		err = errors.Join(err, parseErr)
		return list
	}
	config.Rules = egress.Rules{Allow: rules(s.policy.Network.Allow), Deny: rules(s.policy.Network.Deny)}
	public := func(d egress.Decision) NetworkDecision {
		return NetworkDecision{d.Host, int(d.Port), d.Allowed, d.Reason}
	}
	config.Shared = s.shared
	if s.machine != nil && s.machine.Denied != nil {
		config.Stray = func(e egress.Entry) { s.machine.Denied(networkDenial(e).Reason) }
	}
	if options.Ask != nil {
		config.Ceiling = rules(ceiling)
		config.Ask = func(ctx context.Context, d egress.Decision) bool {
			asking, cancel := context.WithCancel(s.life) // it has the run's values
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			defer func() { _ = recover() }() // a panic is a no
			return options.Ask(asking, public(d))
		}
	}
	if options.Observe != nil {
		config.Observe = func(d egress.Decision) {
			defer func() { _ = recover() }() // a guest's traffic must not end the host
			options.Observe(public(d))
		}
	}
	for _, wanted := range s.policy.Secrets {
		value, ok := options.Secrets[wanted.Name]
		if !ok && s.runner.secrets == nil {
			return config, fmt.Errorf("the secret %s has no value; give it in Secrets, or use WithSecrets", wanted.Name)
		} else if !ok {
			var failed error
			if value, failed = s.runner.resolveSecret(s.life, wanted.Name); failed != nil {
				return config, fmt.Errorf("resolve the secret %s: %w", wanted.Name, failed)
			}
		}
		config.Secrets = append(config.Secrets, secret.Secret{
			Name: wanted.Name, Value: secret.Value(value),
			Hosts: rules(wanted.Hosts), Query: rules(wanted.Query), Form: rules(wanted.Form), JSON: rules(wanted.JSON),
		})
	}
	if len(config.Secrets) > 0 { // by the ceiling, since a run that is narrowed means to do without
		s.network.stranded = egress.Stranded(config.Secrets, rules(ceiling))
	}
	return config, err
}

// connect binds the sandbox's traffic to the session's filter.
func (s *Session) connect() (err error) {
	n := &s.network
	n.traffic, _ = s.box.Sandbox.(sandbox.Network)
	if n.traffic == nil {
		return nil
	}
	if !s.plan.Filtered { // which a host that cannot filter is degraded to, so no rule may apply
		n.filter.Close()
		if n.filter, err = egress.New(s.ruleless); err != nil {
			return err
		}
	}
	if n.env, err = n.traffic.Connect(n.filter); errors.Is(err, errors.ErrUnsupported) {
		n.traffic, err = nil, nil
	}
	return err
}

func (r *Runner) resolveSecret(ctx context.Context, name string) (value string, err error) {
	defer func() {
		if recover() != nil { // what it panicked with may hold the value
			err = errors.New("the resolver panicked")
		}
	}()
	return r.secrets(ctx, name)
}

// close ends every connection, once the guest is dead. What it had sent gets a moment to arrive.
func (n *network) close() {
	if n.filter != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		n.filter.Drain(ctx)
		n.filter.Close()
	}
}
