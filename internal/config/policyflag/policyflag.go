// Package policyflag holds the flags that make a policy, which are the same in every command that has one.
package policyflag

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hutch-sandbox/hutch/internal/config/envrule"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/policy/file"
)

// Flags are one command's. Lists add to the policy file's, and the rest override it.
type Flags struct {
	file, vars   string
	files        policy.Files
	network      policy.Network
	secrets, env []string
	limits       []func(*policy.Limits)

	// Degrade is --degrade.
	Degrade bool

	// These are set by [Flags.Policy].
	Reach     policy.Network // the file's rules and the flags'
	Overrides []string       // of --env, which a run may not be allowed to set

	// HoldsSecrets is for the command to set if its process has some that the policy does not name.
	HoldsSecrets bool
}

// Value gives a flag whose text goes to set. kind names its argument in the help.
func Value(kind string, set func(text string) error) pflag.Value { return funcFlag{kind, set} }

type funcFlag struct {
	kind string
	set  func(text string) error
}

func (f funcFlag) String() string        { return "" }
func (f funcFlag) Type() string          { return f.kind }
func (f funcFlag) Set(text string) error { return f.set(text) }

func limit[T any](f *Flags, kind string, parse func(string) (T, error), apply func(*policy.Limits, T)) funcFlag {
	return funcFlag{kind, func(text string) error {
		value, err := parse(text)
		f.limits = append(f.limits, func(l *policy.Limits) { apply(l, value) })
		return err
	}}
}

// Add gives cmd the flags.
func Add(cmd *cobra.Command) *Flags {
	f, flags := new(Flags), cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.file, "policy", "", "read the policy from a YAML or JSON `FILE`")
	flags.StringVar(&f.vars, "vars", "", "values for the policy file's templates, as `JSON` or @FILE")
	flags.StringArrayVar(&f.files.Read, "read", nil, "let it read `PATH`")
	flags.StringArrayVar(&f.files.Write, "write", nil, "let it read and write `PATH`")
	flags.StringArrayVar(&f.files.Hide, "hide", nil, "hide `PATH`, even beneath a grant, or all that a quoted pattern such as '*.pem' matches")
	flags.Var(Value("DIR", f.setHome), "home", "keep its private home in `DIR` between runs, for caches and logins")
	flags.StringArrayVar(&f.network.Allow, "allow-net", nil, "let it connect to `RULE`: a name, *.suffix, address or CIDR, with an optional :port")
	flags.StringArrayVar(&f.network.Deny, "deny-net", nil, "refuse `RULE`, whatever is allowed")
	flags.StringArrayVar(&f.secrets, "secret", nil, "`NAME@HOST`: put the value of $NAME into the headers of requests to HOST, unseen by the guest; NAME:query,form,json@HOST allows those places too")
	flags.StringArrayVar(&f.env, "env", nil, "pass the variable `NAME`, or set NAME=VALUE")
	duration := func(apply func(*policy.Limits, time.Duration)) funcFlag {
		return limit(f, "DURATION", units.ParseDuration, apply)
	}
	size := func(field func(*policy.Limits) *policy.Size) funcFlag {
		return limit(f, "SIZE", units.ParseSize, func(l *policy.Limits, n int64) { *field(l) = policy.Size(n) })
	}
	flags.Var(duration(func(l *policy.Limits, d time.Duration) { l.Time = d }), "time", "limit wall time: 90s, 2m, or unlimited")
	flags.Var(duration(func(l *policy.Limits, d time.Duration) { l.CPU = d }), "cpu", "limit processor time")
	flags.Var(size(func(l *policy.Limits) *policy.Size { return &l.Memory }), "memory", "limit memory: 512M, 1.5GB, or unlimited")
	flags.Var(limit(f, "N", units.ParseCount, func(l *policy.Limits, n int) { l.Processes = n }), "processes", "limit processes and threads")
	flags.Var(limit(f, "N", units.ParseCount, func(l *policy.Limits, n int) { l.OpenFiles = n }), "open-files", "limit each process's open files")
	flags.Var(size(func(l *policy.Limits) *policy.Size { return &l.FileSize }), "file-size", "limit the size of a file")
	flags.Var(size(func(l *policy.Limits) *policy.Size { return &l.Scratch }), "scratch", "limit home, /tmp and /dev/shm together")
	flags.Var(size(func(l *policy.Limits) *policy.Size { return &l.Output }), "output", "limit stdout and stderr together")
	flags.BoolVar(&f.Degrade, "degrade", false, "run even if this host cannot enforce a layer, and list what is missing")
	for name := range strings.FieldsSeq("allow-net deny-net secret env time cpu memory processes open-files file-size scratch output") {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions) // it fails only for an unknown flag
	}
	return f
}

func (f *Flags) setHome(given string) (err error) {
	if given == "" {
		return errors.New("name a directory")
	}
	if f.files.Home, err = survey.Absolute(given); err != nil {
		return pathProblem(given, err)
	}
	return nil
}

// Policy lays the file and then the flags over base, and fills in the defaults.
func (f *Flags) Policy(base policy.Policy) (policy.Policy, error) {
	p, err := f.Sparse(base.WithDefaults())
	return p.WithDefaults(), err
}

// Sparse is Policy without the defaults. Over a zero policy it gives only what was asked for.
func (f *Flags) Sparse(base policy.Policy) (policy.Policy, error) {
	vars, err := ReadVars(f.vars)
	p := base
	if err == nil && f.file != "" {
		p, err = file.Load(f.file, base, vars)
	}
	if err != nil {
		return p, err
	}
	for _, list := range []struct {
		flag   string
		names  []string
		to     *[]string
		locate func(given string) (string, error)
	}{
		{"--read", f.files.Read, &p.Files.Read, existing},
		{"--write", f.files.Write, &p.Files.Write, existing},
		{"--hide", f.files.Hide, &p.Files.Hide, existingOrPattern},
	} {
		for _, given := range list.names {
			if given == "" {
				return p, fmt.Errorf("%s needs a path, and was given an empty one", list.flag)
			}
			name, err := list.locate(given)
			if err != nil {
				return p, fmt.Errorf("%s %s: %w", list.flag, given, pathProblem(given, err))
			}
			*list.to = append(*list.to, name)
		}
	}
	p.Files.Home = cmp.Or(f.files.Home, p.Files.Home)
	p.Network.Allow, p.Network.Deny = append(p.Network.Allow, f.network.Allow...), append(p.Network.Deny, f.network.Deny...)
	f.Reach = p.Network
	for _, apply := range f.limits {
		apply(&p.Limits)
	}
	if f.Degrade {
		p.OnUnavailable = policy.Degrade
	}
	f.addEnv(&p.Env)
	if err := f.addSecrets(&p); err != nil {
		return p, err
	}
	return p, p.WithDefaults().Validate()
}

func existing(given string) (string, error) {
	name, err := survey.Absolute(given)
	if err == nil {
		_, err = os.Stat(name)
	}
	return name, err
}

func existingOrPattern(given string) (string, error) {
	entry, _, err := survey.Hidden(given)
	return entry, err
}

// pathProblem says what is wrong with a path from a flag.
func pathProblem(given string, err error) error {
	var failure *os.PathError
	switch {
	case errors.As(err, new(*os.SyscallError)):
		return errors.New("the working directory has been removed; give an absolute path")
	case !errors.As(err, &failure):
		return err
	case errors.Is(err, os.ErrNotExist) && strings.ContainsAny(given, "*?"):
		return fmt.Errorf("%w; the flag takes one path and no pattern, so repeat it for each", failure.Err)
	case errors.Is(err, os.ErrNotExist) && strings.Contains(given, ","):
		return fmt.Errorf("%w; the flag takes one path, with no list or {a,b}, so repeat it for each", failure.Err)
	}
	return failure.Err
}

// addEnv applies --env. Flags are a run's overrides, so a loader's variables are left for the Runner to
// drop and report.
func (f *Flags) addEnv(env *policy.Env) {
	set := map[string]string{}
	maps.Copy(set, env.Set)
	for _, entry := range f.env {
		name, value, hasValue := strings.Cut(entry, "=")
		switch {
		case envrule.Dangerous(name):
			f.Overrides = append(f.Overrides, name+"="+value)
		case hasValue:
			set[name] = value
			env.Pass = slices.DeleteFunc(env.Pass, func(passed string) bool { return passed == name })
		default:
			delete(set, name)
			env.Pass = append(env.Pass, name)
		}
	}
	env.Set = set
}

func (f *Flags) addSecrets(p *policy.Policy) error {
	for _, entry := range f.secrets {
		head, host, ok := strings.Cut(entry, "@")
		name, places, hasPlaces := strings.Cut(head, ":")
		if !ok || !envrule.ValidName(name) {
			return fmt.Errorf("--secret takes NAME@HOST, as in API_TOKEN@api.example.com; the value comes from the environment")
		}
		i := slices.IndexFunc(p.Secrets, func(s policy.Secret) bool { return s.Name == name })
		if i < 0 {
			i, p.Secrets = len(p.Secrets), append(p.Secrets, policy.Secret{Name: name})
		}
		if !hasPlaces {
			p.Secrets[i].Hosts = append(p.Secrets[i].Hosts, host)
		} else if err := addPlaces(&p.Secrets[i], places, host); err != nil {
			return err
		}
	}
	return nil
}

// addPlaces lets a host get a secret in headers, and in places such as "query,form".
func addPlaces(s *policy.Secret, places, host string) error {
	lists := []*[]string{&s.Hosts}
	for place := range strings.SplitSeq(places, ",") {
		list := map[string]*[]string{"query": &s.Query, "form": &s.Form, "json": &s.JSON}[place]
		if list == nil { // what was typed may be the value, so it is not shown
			return fmt.Errorf("--secret %s: the places are query, form and json, as in %[1]s:query,form@HOST; headers are always allowed", s.Name)
		}
		lists = append(lists, list)
	}
	for _, list := range lists {
		if !slices.Contains(*list, host) {
			*list = append(*list, host)
		}
	}
	return nil
}
