package process

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// inputPatience is how long input waits for room. It ends before the caller's patience does.
const inputPatience = 25 * time.Second

// Write sends data to a process's stdin or terminal. It waits while that is full, but for no more than 25 seconds
// for each [MaxInput] bytes.
func Write(ctx context.Context, agent *client.Client, process Selector, data []byte) error {
	for {
		n := min(len(data), MaxInput)
		taken, err := WriteOnce(ctx, agent, InputRequest{Selector: process, ID: rand.Text(), Data: data[:n]})
		if err == nil && taken < n {
			const text = "the process with %v does not read its input: it took %d of %d bytes in %v"
			err = rpc.Refuse(http.StatusConflict, text, process, taken, n, inputPatience)
		}
		if err != nil || n == len(data) {
			return err
		}
		data = data[n:]
	}
}

// WriteOnce is [Write] for at most [MaxInput] bytes, from a caller who may have to send them again, and who can wait for
// a process that is slow to read. It gives how many were taken in time. A request that has the id of an earlier one
// writes nothing, and has that one's answer.
func WriteOnce(ctx context.Context, agent *client.Client, request InputRequest) (taken int, _ error) {
	answer, err := input.Call(ctx, agent, request)
	return min(max(answer.Taken, 0), len(request.Data)), err // a container's agent is within its guest's reach
}
