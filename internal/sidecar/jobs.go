package sidecar

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	hutchd "github.com/hutch-sandbox/hutch/internal/hutchd/client"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

func (s *server) addJobMethods() {
	addRemote(s, protocol.SubmitJob, func(ctx context.Context, at hutchd.Server, params protocol.SubmitParams) (api.Exec, error) {
		return at.Submit(ctx, params.Request)
	})
	addRemote(s, protocol.GetJob, func(ctx context.Context, at hutchd.Server, params protocol.Named) (api.Exec, error) {
		return hutchd.Ask(ctx, at, func(c *api.Client) (api.Exec, error) { return c.Exec(ctx, params.ID, 0) })
	})
	addRemote(s, protocol.WaitJob, s.waitJob)
	addRemote(s, protocol.CancelJob, cancelJob)
	addRemote(s, protocol.DeleteJob, func(ctx context.Context, at hutchd.Server, params protocol.Named) (protocol.None, error) {
		return protocol.None{}, at.Delete(ctx, params.ID)
	})
	addRemote(s, protocol.ListJobs, func(ctx context.Context, at hutchd.Server, params protocol.ListParams) (protocol.JobPage, error) {
		page, err := hutchd.Ask(ctx, at, func(c *api.Client) (api.Page[api.Exec], error) { return c.Execs(ctx, params.State, params.Cursor) })
		return protocol.JobPage(page), err
	})

	addRemote(s, protocol.CreateMachine, func(ctx context.Context, at hutchd.Server, params protocol.MachineParams) (api.Machine, error) {
		return at.CreateMachine(ctx, params.Request)
	})
	addRemote(s, protocol.GetMachine, func(ctx context.Context, at hutchd.Server, params protocol.Named) (api.Machine, error) {
		return hutchd.Ask(ctx, at, func(c *api.Client) (api.Machine, error) { return c.Machine(ctx, params.ID, 0) })
	})
	addRemote(s, protocol.DeleteMachine, func(ctx context.Context, at hutchd.Server, params protocol.Named) (protocol.None, error) {
		return protocol.None{}, at.DeleteMachine(ctx, params.ID)
	})
	addRemote(s, protocol.ListMachines, func(ctx context.Context, at hutchd.Server, params protocol.ListParams) (protocol.MachinePage, error) {
		page, err := hutchd.Ask(ctx, at, func(c *api.Client) (api.Page[api.Machine], error) {
			return c.Machines(ctx, params.State, params.Cursor)
		})
		return protocol.MachinePage(page), err
	})
	addRemote(s, protocol.Upload, s.upload)
	addRemote(s, protocol.Fetch, s.download)
}

// remoteParams are those of a request that goes on to hutchd.
type remoteParams interface{ At() protocol.JobServer }

// addRemote is add for a request that goes on to hutchd.
func addRemote[Params remoteParams, Result any](s *server, name protocol.Method[Params, Result], serve func(context.Context, hutchd.Server, Params) (Result, error)) {
	add(s, name, func(ctx context.Context, params Params) (result Result, err error) {
		// Such a name would lead to another route.
		if named, ok := any(params).(interface{ Name() string }); ok && strings.Trim(named.Name(), ".") == "" {
			return result, invalid("id: %q names no job or machine", named.Name())
		}
		settings := params.At()
		known, _ := s.jobServers.LoadOrStore(settings.URL, hutchd.At(settings.URL))
		at := known.(hutchd.Server)
		at.Token, at.Patience = settings.Token, time.Duration(settings.Patience)
		result, err = serve(ctx, at, params)
		return result, remoteFailure(err)
	})
}

func remoteFailure(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return &failure{err, protocol.Failure{Code: string(protocol.Refused), Status: refusal.Status}}
	}
	switch {
	case errors.As(err, new(hutchd.UnreachableError)):
		return fail(protocol.Unreachable, err)
	case errors.As(err, new(hutchd.SettingError)):
		return fail(protocol.Invalid, err)
	}
	return err
}

func (s *server) waitJob(ctx context.Context, at hutchd.Server, params protocol.WaitParams) (api.Exec, error) {
	stream := api.Stream{Stdout: s.writer(ctx, params.Stdout), Stderr: s.writer(ctx, params.Stderr), Follow: true}
	if stream.Stdout == nil && stream.Stderr == nil {
		stream.After = hutchd.NoOutput
	}
	return at.Read(ctx, params.ID, stream)
}

func cancelJob(ctx context.Context, at hutchd.Server, params protocol.Named) (api.Exec, error) {
	job, err := hutchd.Ask(ctx, at, func(c *api.Client) (api.Exec, error) { return c.Cancel(ctx, params.ID, 0) })
	if err != nil || job.Result != nil {
		return job, err
	}
	return at.Read(ctx, params.ID, api.Stream{Follow: true, After: hutchd.NoOutput})
}

func (s *server) upload(ctx context.Context, at hutchd.Server, params protocol.UploadParams) (none protocol.None, _ error) {
	if params.Content == 0 {
		return none, invalid("content: an upload needs a source")
	}
	return none, at.Upload(ctx, params.ID, params.Path, s.reader(ctx, params.Content))
}

func (s *server) download(ctx context.Context, at hutchd.Server, params protocol.FetchParams) (none protocol.None, _ error) {
	if params.Content == 0 {
		return none, invalid("content: a download needs somewhere to go")
	}
	return none, at.Download(ctx, params.ID, params.Path, s.writer(ctx, params.Content))
}
