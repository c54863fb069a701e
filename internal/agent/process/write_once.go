package process

import (
	"context"

	"github.com/hutch-sandbox/hutch/remote/client"
)

// WriteOnce is [Write] for at most [MaxInput] bytes, from a caller who may have to send them again. A request that has
// the id of the one before writes nothing twice.
func WriteOnce(ctx context.Context, agent *client.Client, request InputRequest) error {
	_, err := input.Call(ctx, agent, request)
	return err
}
