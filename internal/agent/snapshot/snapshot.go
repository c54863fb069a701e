// Package snapshot carries a machine's own files out of it, and into a fresh one: its home, /tmp, and all that was
// written or removed in its image. Mounts, sockets and memory stay behind.
//
// [Save], [Restore] and [Copy] are the host's side. They only pass frames on; the agents make and read what is in them.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/remote/client"
)

const (
	// save sends a snapshot.
	save rpc.Stream[rpc.None] = "/snapshot/save"
	// restore takes one, and answers with a single frame: an end or a failure.
	restore rpc.Stream[rpc.None] = "/snapshot/restore"
)

// Save writes a machine's files to w, and fails unless that was all of them. Pause its processes first: a file that
// changes meanwhile may be saved torn. A container's agent is within its guest's reach, so w must bound what it takes.
func Save(ctx context.Context, agent *client.Client, w io.Writer) error {
	source, err := save.Open(ctx, agent, rpc.None{})
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := relay(w, source); err != nil {
		return fmt.Errorf("cannot save the sandbox's files: %w", cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// Restore puts what [Save] wrote into a machine of the same image, in which no command has run. After a failure the
// machine has some of the files, and is good only for removing.
func Restore(ctx context.Context, agent *client.Client, r io.Reader) error {
	target, err := restore.Open(ctx, agent, rpc.None{})
	if err != nil {
		return err
	}
	if err := feed(target, r); err != nil {
		return fmt.Errorf("cannot restore the sandbox's files: %w", cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// Copy is [Save] and [Restore] at once.
func Copy(ctx context.Context, from, to *client.Client) error {
	source, err := save.Open(ctx, from, rpc.None{})
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := restore.Open(ctx, to, rpc.None{})
	if err != nil {
		return err
	}
	if err := feed(target, source); err != nil {
		return fmt.Errorf("cannot copy the sandbox's files: %w", cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// feed sends a snapshot to an agent, waits for its answer, and closes the connection.
func feed(target net.Conn, snapshot io.Reader) error {
	widen(target)
	answer := make(chan error, 1)
	go func() {
		answer <- readAnswer(target)
		_ = target.Close() // an agent that has refused reads no more
	}()
	err := relay(target, snapshot)
	if err == nil {
		return <-answer
	}
	if _, unsent := errors.AsType[writeError](err); !unsent {
		_ = target.Close()
		<-answer
		return err
	}
	return cmp.Or(<-answer, err)
}

func readAnswer(target io.Reader) error {
	f, err := readFrame(target)
	switch {
	case errors.Is(err, errCut):
		return errors.New("the sandbox ended before it had them all")
	case err == nil && f.kind != endFrame:
		return errMalformed
	}
	return err
}
