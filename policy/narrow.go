package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/config/envrule"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
)

// Narrow returns the policy of one run under a ceiling. The result never allows what the ceiling does
// not: whatever run asks beyond it is clamped, and described in the returned strings, one each.
//
// In run, a zero field or a nil list inherits from the ceiling, and an empty list asks for nothing.
// The ceiling's hidden paths, denied hosts, read-only parts beneath a writable path, and user always
// hold. Env.Set is laid over the ceiling's, apart from variables that steer a loader or runtime.
// Files.Home is inherited only along with Files.Write; a run may also name it, or a directory beneath it.
//
// Paths in both policies must be absolute and free of symbolic links; they are compared by whole
// components. The result has its defaults filled in, and shares no memory with either policy.
func (ceiling Policy) Narrow(run Policy) (Policy, []string) {
	p := ceiling.WithDefaults()
	var n notes

	switch run.OnUnavailable {
	case "", p.OnUnavailable:
	case Fail:
		p.OnUnavailable = Fail
	default:
		n.add("onUnavailable: %s is not allowed by the ceiling; using %s", run.OnUnavailable, Fail)
		p.OnUnavailable = Fail
	}
	p.Limits = narrowLimits(&n, p.Limits, run.Limits)
	p.Files = narrowFiles(&n, p.Files, run.Files)
	p.Network.Allow = narrowRules(&n, "network.allow", p.Network.Allow, run.Network.Allow, netrule.Rule.Covers)
	p.Network.Deny = union(p.Network.Deny, run.Network.Deny)
	p.Env = narrowEnv(&n, p.Env, run.Env, p.Secrets)
	p.Secrets = narrowSecrets(&n, p.Secrets, run.Secrets)
	if u := run.User; u.UID != 0 && u.UID != p.User.UID || u.GID != 0 && u.GID != p.User.GID {
		n.add("user: a run cannot choose its user; using %d:%d", p.User.UID, p.User.GID)
	}
	return p, n
}

// notes describe what was clamped.
type notes []string

func (n *notes) add(format string, args ...any) { *n = append(*n, fmt.Sprintf(format, args...)) }

func narrowLimits(n *notes, ceiling, run Limits) Limits {
	return Limits{
		Time:      lower(n, "time", ceiling.Time, run.Time, units.FormatDuration),
		CPU:       lower(n, "cpu", ceiling.CPU, run.CPU, units.FormatDuration),
		Memory:    lower(n, "memory", ceiling.Memory, run.Memory, Size.String),
		Processes: lower(n, "processes", ceiling.Processes, run.Processes, units.FormatCount),
		OpenFiles: lower(n, "openFiles", ceiling.OpenFiles, run.OpenFiles, units.FormatCount),
		FileSize:  lower(n, "fileSize", ceiling.FileSize, run.FileSize, Size.String),
		Scratch:   lower(n, "scratch", ceiling.Scratch, run.Scratch, Size.String),
		Output:    lower(n, "output", ceiling.Output, run.Output, Size.String),
	}
}

func lower[T ~int | ~int64](n *notes, key string, ceiling, run T, format func(T) string) T {
	switch {
	case run == 0 || run == ceiling:
		return ceiling
	case run > 0 && (run < ceiling || ceiling == Unlimited):
		return run
	}
	n.add("limits.%s: %s is beyond the ceiling; using %s", key, format(run), format(ceiling))
	return ceiling
}

// narrowRules keeps each rule of run that a rule of the ceiling covers. Any other is replaced by the
// ceiling's rules that it covers.
func narrowRules(n *notes, field string, ceiling, run []string, covers func(a, b netrule.Rule) bool) []string {
	if run == nil {
		return ceiling
	}
	allowed := make(netrule.List, len(ceiling))
	for i, text := range ceiling {
		allowed[i], _ = netrule.Parse(text) // a bad rule is the zero Rule, which matches nothing
	}
	var out orderedSet
	for _, text := range run {
		rule, err := netrule.Parse(text)
		if err != nil {
			n.add("%s: %v; dropped", field, err)
			continue
		}
		if slices.ContainsFunc(allowed, func(a netrule.Rule) bool { return covers(a, rule) }) {
			out.add(text)
			continue
		}
		outcome := "dropped"
		for i, a := range allowed {
			if covers(rule, a) {
				out.add(ceiling[i])
				outcome = "cut down to the ceiling's rules"
			}
		}
		n.add("%s: %s is beyond the ceiling; %s", field, rule, outcome)
	}
	return orEmpty(out.list)
}

// narrowEnv may change ceiling.Set, which is already a copy.
func narrowEnv(n *notes, ceiling, run Env, secrets []Secret) Env {
	out := ceiling
	if run.Pass != nil {
		out.Pass = []string{}
		for _, name := range union(nil, run.Pass) {
			if slices.Contains(ceiling.Pass, name) {
				out.Pass = append(out.Pass, name)
			} else {
				n.add("env.pass: %s is not passed by the ceiling; dropped", shownName(name))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(run.Set)) {
		switch old, ok := out.Set[name]; {
		case ok && old == run.Set[name]:
		case !envrule.ValidName(name):
			n.add("env.set: %s; dropped", shownName(name))
		case envrule.Dangerous(name):
			n.add("env.set: %s steers a loader or runtime; dropped", name)
		case slices.ContainsFunc(secrets, func(s Secret) bool { return s.Name == name }):
			n.add("env.set: %s is the name of a secret; dropped", name)
		default:
			if out.Set == nil {
				out.Set = map[string]string{}
			}
			out.Set[name] = run.Set[name]
		}
	}
	return out
}

// shownName keeps a value that was typed into a name, as in "TOKEN=abc", out of the report.
func shownName(name string) string {
	if envrule.ValidName(name) {
		return name
	}
	return "an invalid name"
}

func narrowSecrets(n *notes, ceiling, run []Secret) []Secret {
	if run == nil {
		return ceiling
	}
	out := []Secret{}
	for _, s := range run {
		sameName := func(other Secret) bool { return other.Name == s.Name }
		i := slices.IndexFunc(ceiling, sameName)
		if i < 0 {
			n.add("secrets: %s is not offered by the ceiling; dropped", shownName(s.Name))
			continue
		}
		got := narrowSecret(n, ceiling[i], s)
		if j := slices.IndexFunc(out, sameName); j >= 0 {
			out[j].Hosts = union(out[j].Hosts, got.Hosts)
			for k, place := range out[j].places() {
				*place.hosts = union(*place.hosts, *got.places()[k].hosts)
			}
		} else if len(got.Hosts) > 0 {
			out = append(out, got)
		}
	}
	return out
}

func narrowSecret(n *notes, ceiling, run Secret) Secret {
	got := Secret{Name: run.Name, Hosts: narrowRules(n, "secrets: hosts of "+run.Name, ceiling.Hosts, run.Hosts, coversSecretHost)}
	among := got.amongHosts()
	for i, place := range got.places() {
		// Hosts alone decide on plain HTTP, so here a port only narrows.
		hosts := narrowRules(n, "secrets: "+place.key+" of "+run.Name, *ceiling.places()[i].hosts, *run.places()[i].hosts, netrule.Rule.Covers)
		*place.hosts = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !among(host) })
	}
	return got
}

// coversSecretHost is stricter than Covers. A host that names one port other than 443 gets the secret
// over plain HTTP too, so adding a port can widen it.
func coversSecretHost(a, b netrule.Rule) bool {
	plain := func(r netrule.Rule) bool {
		first, last := r.Ports()
		return first == last && first != 443
	}
	return a.Covers(b) && (plain(a) || !plain(b))
}

// orderedSet is a list without repeats.
type orderedSet struct {
	list []string
	has  map[string]bool
}

func (s *orderedSet) add(items ...string) {
	for _, item := range items {
		if s.has == nil {
			s.has = map[string]bool{}
		}
		if !s.has[item] {
			s.has[item] = true
			s.list = append(s.list, item)
		}
	}
}

// union returns a itself when b adds nothing.
func union(a, b []string) []string {
	if len(b) == 0 {
		return a
	}
	var s orderedSet
	s.add(a...)
	s.add(b...)
	return s.list
}
