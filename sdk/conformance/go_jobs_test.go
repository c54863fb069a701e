package conformance

import (
	"bytes"
	"context"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/script"
)

type jobParams struct {
	Request        api.ExecRequest
	Stdout, Stderr *canned
}

type fileParams struct {
	ID, Path string
	Data     script.Bytes
}

func (g *goRunner) callJobs(ctx context.Context, call string, params any) (any, error) {
	switch call {
	case "jobs":
		g.jobs = decode[*api.Client](params)
		return nil, nil
	case "jobs.submit":
		return g.jobs.Submit(ctx, decode[api.ExecRequest](params), 0)
	case "jobs.run":
		p := decode[jobParams](params)
		job, err := g.jobs.Submit(ctx, p.Request, 0)
		if err != nil {
			return nil, err
		}
		return g.jobs.Read(ctx, job.ID, &api.Stream{Stdout: g.writer("stdout", p.Stdout), Stderr: g.writer("stderr", p.Stderr), Follow: true})
	case "jobs.get":
		return g.jobs.Exec(ctx, params.(string), 0)
	case "jobs.cancel":
		return g.jobs.Cancel(ctx, params.(string), patience)
	case "jobs.delete":
		return nil, g.jobs.DeleteExec(ctx, params.(string))
	case "jobs.list":
		page, err := g.jobs.Execs(ctx, "", "")
		return page.Items, err
	case "machines.create":
		return g.jobs.CreateMachine(ctx, decode[api.MachineRequest](params), patience)
	case "machines.get":
		return g.jobs.Machine(ctx, params.(string), 0)
	case "machines.upload":
		p := decode[fileParams](params)
		return nil, g.jobs.Upload(ctx, p.ID, p.Path, bytes.NewReader(p.Data))
	case "machines.download":
		p, content := decode[fileParams](params), new(bytes.Buffer)
		err := g.jobs.Download(ctx, p.ID, p.Path, content)
		return script.Bytes(content.Bytes()), err
	case "machines.delete":
		return nil, g.jobs.DeleteMachine(ctx, params.(string))
	}
	panic("unknown call " + call)
}
