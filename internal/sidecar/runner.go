package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/version"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/policy/file"
)

// maxPool is far above what a host has the memory for, and keeps a slip of the hand from building without end.
const maxPool = 4096

func (s *server) addRunnerMethods() {
	add(s, protocol.Open, s.open)
	add(s, protocol.LoadPolicy, loadPolicy)
	add(s, protocol.Run, s.run)
	add(s, protocol.Signal, s.signal)
	add(s, protocol.OpenSession, s.openSession)
	add(s, protocol.Dial, s.dial)
	add(s, protocol.Render, render)
	add(s, protocol.Apply, s.applyTemplates)
}

// checkVersion reads no other parameter of open, since those of another version may be unknown here.
func checkVersion(params json.RawMessage) error {
	spoken := "none"
	for name, value := range bridge.Members(params) {
		if name == "protocol" {
			spoken = string(value)
		}
	}
	if spoken == fmt.Sprint(protocol.Version) {
		return nil
	}
	return fail(protocol.VersionMismatch, fmt.Errorf("this binary, hutch %s, speaks protocol %d, and the client asks for %.20s; "+
		"use a package and a binary of the same release", version.String(), protocol.Version, spoken))
}

func (s *server) open(_ context.Context, params protocol.OpenParams) (protocol.Opened, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.runner.Load() != nil {
		return protocol.Opened{}, invalid("this sidecar is open already; start another for a second runner")
	}
	runner, err := s.newRunner(params)
	if err != nil {
		return protocol.Opened{}, fail(protocol.Invalid, err)
	}
	s.runner.Store(runner)
	return protocol.Opened{Protocol: protocol.Version, Version: version.String()}, nil
}

func (s *server) newRunner(params protocol.OpenParams) (*hutch.Runner, error) {
	if params.Pool < 0 || params.Pool > maxPool {
		return nil, &fieldError{"pool", fmt.Errorf("it must be from 0 to %d", maxPool)}
	}
	options := []hutch.Option{hutch.WithPool(params.Pool)}
	if params.Capacity != nil {
		options = append(options, hutch.WithCapacity(params.Capacity.Live, params.Capacity.Queued))
	}
	if params.Secrets != 0 {
		options = append(options, hutch.WithSecrets(s.secretResolver(params.Secrets)))
	}
	if params.Provide != 0 && unlessNull(params.Policy) != nil {
		return nil, errors.New("give one policy or a function that provides them, and not both")
	}
	ceiling, err := layPolicy(params.PolicySource)
	if err != nil {
		return nil, err
	}
	if params.Provide == 0 {
		return hutch.New(ceiling, options...)
	}
	return hutch.NewWithProvider(s.provider(params.Provide, ceiling), options...)
}

// provider lays each of the client's policies over beneath, as the one policy of a runner would be.
func (s *server) provider(provide protocol.Func[protocol.Tenant, policy.Policy], beneath policy.Policy) hutch.Provider {
	return func(ctx context.Context) (policy.Policy, error) {
		ceiling := beneath.WithDefaults() // a copy
		text, err := invoke(ctx, s, protocol.Func[protocol.Tenant, protocol.Value](provide), tenantOf(ctx))
		if err != nil {
			return ceiling, err
		}
		if isNull(text) {
			return ceiling, errors.New("it gave no policy")
		}
		err = decodeAt("policy", text, &ceiling)
		return ceiling, err
	}
}

func (s *server) secretResolver(resolve protocol.Func[protocol.SecretQuestion, *string]) hutch.SecretResolver {
	return func(ctx context.Context, name string) (string, error) {
		value, err := invoke(ctx, s, resolve, protocol.SecretQuestion{Name: name, Tenant: tenantOf(ctx)})
		if err != nil {
			return "", err
		}
		if value == nil {
			return "", errors.New("the application has no value for it; give one in secrets")
		}
		return *value, nil
	}
}

// layPolicy lays a source's layers over each other.
func layPolicy(source protocol.PolicySource) (p policy.Policy, err error) {
	switch source.Base {
	case "", "default":
		p = policy.Default()
	case "roomy":
		p = policy.Roomy()
	default:
		return p, &fieldError{"base", fmt.Errorf(`expected "default" or "roomy", found %.40q`, source.Base)}
	}
	if source.PolicyFile != "" {
		if p, err = file.Load(source.PolicyFile, p, source.PolicyVars); err != nil {
			return p, err
		}
	} else if len(source.PolicyVars) > 0 {
		return p, &fieldError{"policyVars", errors.New("only a policy file has templates, and none is given")}
	}
	if err := decodeAt("policy", source.Policy, &p); err != nil {
		return p, err
	}
	p = p.WithDefaults()
	return p, p.Validate()
}

func loadPolicy(_ context.Context, source protocol.PolicySource) (policy.Policy, error) {
	p, err := layPolicy(source)
	if err == nil {
		err = survey.Anchor(&p.Files)
	}
	if err == nil {
		_, err = survey.ResolveGrants(p)
	}
	if err != nil {
		return p, fail(protocol.Invalid, err)
	}
	return p, nil
}
