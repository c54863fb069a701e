package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/hutchd/server"
	"github.com/hutch-sandbox/hutch/internal/plan"
)

// realNames gives the names that are not empty, absolute and without symbolic links.
func realNames(names ...string) (real []string) {
	for _, name := range names {
		if name == "" {
			continue
		}
		name, _ = filepath.Abs(name)
		resolved, err := filepath.EvalSymlinks(name)
		if parent, _ := filepath.EvalSymlinks(filepath.Dir(name)); err != nil && parent != "" { // it is yet to be made
			resolved = filepath.Join(parent, filepath.Base(name))
		}
		real = append(real, filepath.ToSlash(cmp.Or(resolved, name)))
	}
	return real
}

func holds(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return plan.Within(name, dir) })
}

// sqliteFile gives the file that a --database names, if it names one.
func sqliteFile(address string) string {
	name := strings.TrimPrefix(strings.TrimPrefix(address, "sqlite://"), "sqlite:")
	if strings.Contains(name, "://") {
		return ""
	}
	return name
}

// keepPrivate makes sure that no job can read the data directory or the files in secret, which hold tokens
// and keys, nor change those in rules, which say what jobs may do.
func (o *options) keepPrivate(tenants []server.Tenant, data dataDir, secret, rules []string) error {
	own, b := realNames(string(data))[0], o.backend
	workspace, mounted := realNames(b.workspace), realNames(b.workspace, b.libs, b.refs)
	if b.kind == "kube" { // there the stores are claims
		mounted = workspace
	}
	if holds(mounted, own) {
		return fmt.Errorf("jobs could read the data directory %s, since it lies in --workspace, --libs or --refs; choose another with --data", data)
	}
	secret, rules = realNames(secret...), realNames(rules...)
	for i := range tenants {
		files := &tenants[i].Ceiling.Policy.Files
		if files.Home != "" {
			return fmt.Errorf("hutchd keeps no home, since jobs would share %s; leave out --home and files.home, and keep files in --workspace", files.Home)
		}
		written := realNames(files.Write...)
		granted := append(realNames(files.Read...), written...)
		if holds(granted, own) {
			files.Hide = append(slices.Clip(files.Hide), string(data))
		}
		hidden := realNames(files.Hide...)
		for _, name := range secret {
			if holds(mounted, name) || holds(granted, name) && !holds(hidden, name) {
				return fmt.Errorf("jobs could read %s; move it out of --workspace, --libs, --refs and the grants, or --hide its folder from a grant", name)
			}
		}
		for _, name := range rules {
			if holds(workspace, name) || holds(written, name) && !holds(hidden, name) {
				return fmt.Errorf("jobs could rewrite the policy %s; move it out of --workspace and the writable grants", name)
			}
		}
	}
	return nil
}
