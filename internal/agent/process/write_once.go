package process

import (
	"context"
	"errors"
	"regexp"
	"strconv"

	"github.com/hutch-sandbox/hutch/remote/client"
)

// WriteOnce is [Write] for at most [MaxInput] bytes, from a caller who may have to send them again, and who can wait for
// a process that is slow to read. It gives how many were taken in time. A request that has the id of an earlier one
// writes nothing, and has that one's answer.
func WriteOnce(ctx context.Context, agent *client.Client, request InputRequest) (taken int, _ error) {
	_, err := input.Call(ctx, agent, request)
	if err == nil {
		return len(request.Data), nil
	}
	return partTaken(err, len(request.Data))
}

// partTaken reads the refusal of input that was not read in time, and gives any other error back.
func partTaken(err error, size int) (int, error) {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || !refusal.Signed {
		return 0, err
	}
	if found := regexp.MustCompile(`does not read its input: it took (\d{1,9}) of`).FindStringSubmatch(refusal.Message); found != nil {
		taken, _ := strconv.Atoi(found[1])
		return min(taken, size), nil
	}
	return 0, err
}
