package main

import (
	"context"
	"errors"
	"os"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/plan/hint"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/policy"
)

// newRunner makes the Runner of a process that runs one thing for the person who started it.
func newRunner(flags *policyflag.Flags, base policy.Policy) (*hutch.Runner, error) {
	pol, err := flags.Policy(base)
	if err != nil {
		return nil, err
	}
	return runnerFor(flags, pol)
}

func runnerFor(flags *policyflag.Flags, pol policy.Policy) (*hutch.Runner, error) {
	if len(pol.Secrets) == 0 && !flags.HoldsSecrets { // a fork holds a copy of this process's memory, if out of the guest's reach
		child.ForkDirectly()
	}
	hint.LookAnywhere()
	result.KeepRemarks()
	return hutch.New(pol, hutch.WithSecrets(secretFromEnvironment))
}

func secretFromEnvironment(_ context.Context, name string) (string, error) {
	value, ok := os.LookupEnv(name)
	if !ok {
		return "", errors.New("it is not set in the environment; export it first")
	}
	return value, nil
}
