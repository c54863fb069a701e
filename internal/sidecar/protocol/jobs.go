package protocol

import "github.com/hutch-sandbox/hutch/api"

// JobServer says where hutchd is. Without a url it is HUTCH_URL with HUTCH_TOKEN, or else the one on this machine.
type JobServer struct {
	URL   string `json:"url,omitempty"`
	Token string `json:"token,omitempty"`
	// Patience is how long a server that has answered before is waited for. The default is 15m.
	Patience Duration `json:"patience,omitempty"`
}

// AtServer is what every request to hutchd has.
type AtServer struct {
	Server JobServer `json:"server,omitzero"`
}

// At gives the server.
func (a AtServer) At() JobServer { return a.Server }

// Named is a job or a machine of hutchd's.
type Named struct {
	AtServer
	ID string `json:"id"`
}

// Name gives the id.
func (n Named) Name() string { return n.ID }

// SubmitJob has a command run, once, and answers when the request is stored. One that has no id is given one.
const SubmitJob Method[SubmitParams, api.Exec] = "jobs.submit"

// SubmitParams describe a job.
type SubmitParams struct {
	AtServer
	Request api.ExecRequest `json:"request"`
}

// GetJob gives a job's state now.
const GetJob Method[Named, api.Exec] = "jobs.get"

// WaitJob answers once a job has finished. Canceling it leaves the job running.
const WaitJob Method[WaitParams, api.Exec] = "jobs.wait"

// WaitParams name a job, and where its output goes.
type WaitParams struct {
	Named
	// Stdout gets the exact bytes from their start, each once, even if hutchd is restarted.
	Stdout Writer `json:"stdout,omitempty"`
	// Stderr is like stdout.
	Stderr Writer `json:"stderr,omitempty"`
}

// CancelJob kills every process of a job, and answers once it has finished.
const CancelJob Method[Named, api.Exec] = "jobs.cancel"

// DeleteJob deletes a finished job and its output.
const DeleteJob Method[Named, None] = "jobs.delete"

// ListJobs gives a page of jobs, newest first.
const ListJobs Method[ListParams, JobPage] = "jobs.list"

// ListParams choose a page of a list.
type ListParams struct {
	AtServer
	// State leaves out those in any other.
	State string `json:"state,omitempty"`
	// Cursor is the next of the page before.
	Cursor string `json:"cursor,omitempty"`
}

// JobPage is a part of the list of jobs.
type JobPage api.Page[api.Exec]

// CreateMachine makes a machine for many jobs, and answers once it runs or has failed. One that has no id is given one.
const CreateMachine Method[MachineParams, api.Machine] = "machines.create"

// MachineParams describe a machine.
type MachineParams struct {
	AtServer
	Request api.MachineRequest `json:"request"`
}

// GetMachine gives a machine's state now.
const GetMachine Method[Named, api.Machine] = "machines.get"

// DeleteMachine removes a machine, and fails its jobs that have not finished.
const DeleteMachine Method[Named, None] = "machines.delete"

// ListMachines gives a page of machines, newest first.
const ListMachines Method[ListParams, MachinePage] = "machines.list"

// MachinePage is a part of the list of machines.
type MachinePage api.Page[api.Machine]

// Upload makes or replaces a file of a running machine's. It appears whole or not at all.
const Upload Method[UploadParams, None] = "machines.upload"

// UploadParams name a machine's file, and where its content comes from.
type UploadParams struct {
	Named
	// Path starts in the machine's directory, if it is relative.
	Path    string `json:"path"`
	Content Reader `json:"content"`
}

// Fetch copies a file of a running machine's.
const Fetch Method[FetchParams, None] = "machines.download"

// FetchParams name a machine's file, and where its content goes.
type FetchParams struct {
	Named
	// Path starts in the machine's directory, if it is relative.
	Path    string `json:"path"`
	Content Writer `json:"content"`
}
