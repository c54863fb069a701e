//go:build linux

package docker_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	moby "github.com/moby/moby/client"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// engineAPI is the peer. hutch is called as a library, so Docker is too, and does not pay for its CLI's start.
func engineAPI(b *testing.B) *moby.Client {
	host, _ := testenv.Docker(b)
	api, err := moby.New(moby.WithHost(host))
	testenv.Check(b, err)
	b.Cleanup(func() { _ = api.Close() })
	return api
}

func BenchmarkExec(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch")
	backend, api := subject(b).Open(b), engineAPI(b)
	m := backend.Start(b, backend.Spec(b))
	testenv.Compare(b, 50*time.Millisecond, execIn(b, m), func() error { return dockerExec(b.Context(), api, m.Address, trivial) })
}

var trivial = []string{"env", "true"}

func execIn(b *testing.B, m machinetest.Machine) func() error {
	return func() error {
		id := rand.Text()
		if err := m.Agent.Submit(b.Context(), wire.Request{ExecID: id, Command: trivial}); err != nil {
			return err
		}
		if r := m.Await(b, id); r.ExitCode == nil || *r.ExitCode != 0 {
			return fmt.Errorf("got %+v", r)
		}
		return nil
	}
}

func createOn(b *testing.B, backend machinetest.Backend) func() error {
	return func() error {
		_, err := backend.Create(b.Context(), backend.Spec(b))
		return err
	}
}

// The peer is hutch itself, under the engine's default runtime.
func BenchmarkGVisor(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch")
	second, host := gVisor(b).Open(b), subject(b).Open(b)
	b.Run("Exec", func(b *testing.B) {
		testenv.Compare(b, 50*time.Millisecond, execIn(b, second.Start(b, second.Spec(b))), execIn(b, host.Start(b, host.Spec(b))))
	})
	b.Run("Create", func(b *testing.B) { testenv.Compare(b, 100*time.Millisecond, createOn(b, second), createOn(b, host)) })
}

// dockerExec makes the requests of `docker exec`.
func dockerExec(ctx context.Context, api *moby.Client, name string, argv []string) error {
	exec, err := api.ExecCreate(ctx, name, moby.ExecCreateOptions{Cmd: argv, AttachStdout: true, AttachStderr: true})
	if err != nil {
		return err
	}
	output, err := api.ExecAttach(ctx, exec.ID, moby.ExecAttachOptions{})
	if err != nil {
		return err
	}
	defer output.Close()
	if _, err := io.Copy(io.Discard, output.Reader); err != nil {
		return err
	}
	end, err := api.ExecInspect(ctx, exec.ID, moby.ExecInspectOptions{})
	if err == nil && (end.Running || end.ExitCode != 0) {
		return fmt.Errorf("got %+v", end)
	}
	return err
}

// The peer gets no network either, which is the faster way, and neither side's removal is timed.
func BenchmarkCreate(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch")
	backend, api := subject(b).Open(b), engineAPI(b)
	testenv.Compare(b, 100*time.Millisecond, createOn(b, backend), func() error {
		made, err := api.ContainerCreate(b.Context(), moby.ContainerCreateOptions{
			Config:     &container.Config{Image: backend.Image, Cmd: []string{"sleep", "600"}},
			HostConfig: &container.HostConfig{NetworkMode: "none"},
		})
		if err != nil {
			return err
		}
		b.Cleanup(func() {
			if _, err := api.ContainerRemove(context.Background(), made.ID, moby.ContainerRemoveOptions{Force: true}); err != nil {
				b.Error(err)
			}
		})
		_, err = api.ContainerStart(b.Context(), made.ID, moby.ContainerStartOptions{})
		return err
	})
}
