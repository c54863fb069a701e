//go:build !linux

package main

import (
	"context"
	"errors"
)

func runAgent(context.Context, agentOptions) error {
	return errors.New("the agent runs only on Linux")
}
