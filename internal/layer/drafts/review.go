package drafts

import "time"

// History is when a draft was used.
type History struct {
	Created, Used time.Time
	Running       bool // a sandbox has it now
	Crashed       bool // the machine went down during a run, whose last writes may not have reached the disk
}

// History tells that of the draft.
func (d *Draft) History() History {
	d.mu.Lock()
	defer d.mu.Unlock()
	return History{Created: d.manifest.Created, Used: time.Unix(0, d.holder.start).UTC(), Running: d.holder.running, Crashed: d.holder.crashed}
}

// Reviewed is a change, and what a reviewer should know of it.
type Reviewed struct {
	Change
	Hidden   bool // some run of the draft had its path hidden
	Warnings []string
}
