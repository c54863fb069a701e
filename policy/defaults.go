package policy

import (
	"cmp"
	"maps"
	"slices"
)

// WithDefaults returns a copy of p that shares no memory with it, in which every zero field has the
// value that it has in [Default].
func (p Policy) WithDefaults() Policy {
	d := Default()
	out := Policy{
		OnUnavailable: cmp.Or(p.OnUnavailable, d.OnUnavailable),
		Limits: Limits{
			Time:      cmp.Or(p.Limits.Time, d.Limits.Time),
			CPU:       cmp.Or(p.Limits.CPU, d.Limits.CPU),
			Memory:    cmp.Or(p.Limits.Memory, d.Limits.Memory),
			Processes: cmp.Or(p.Limits.Processes, d.Limits.Processes),
			OpenFiles: cmp.Or(p.Limits.OpenFiles, d.Limits.OpenFiles),
			FileSize:  cmp.Or(p.Limits.FileSize, d.Limits.FileSize),
			Scratch:   cmp.Or(p.Limits.Scratch, d.Limits.Scratch),
			Output:    cmp.Or(p.Limits.Output, d.Limits.Output),
		},
		Files: Files{
			Read:  slices.Clone(p.Files.Read),
			Write: slices.Clone(p.Files.Write),
			Hide:  slices.Clone(p.Files.Hide),
			Home:  p.Files.Home,
		},
		Network: Network{Allow: slices.Clone(p.Network.Allow), Deny: slices.Clone(p.Network.Deny)},
		Env:     Env{Pass: slices.Clone(p.Env.Pass), Set: maps.Clone(p.Env.Set)},
		Secrets: slices.Clone(p.Secrets),
		User:    User{UID: cmp.Or(p.User.UID, d.User.UID), GID: cmp.Or(p.User.GID, d.User.GID)},
	}
	for i, s := range out.Secrets {
		out.Secrets[i].Hosts = slices.Clone(s.Hosts)
		for _, place := range out.Secrets[i].places() {
			*place.hosts = slices.Clone(*place.hosts)
		}
	}
	return out
}
