package plugin

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/plugin/internal/vault"
)

const (
	maxHooks    = 1024
	maxHookName = 256
	maxSnapshot = 48 << 20
)

// A version is a plugin as one load found it. Only its first process changes its code and hooks.
type version struct {
	manifest Manifest
	granted  []string
	vault    *vault.Vault // nil if it has none
	read     time.Time
	load     wire.Load
	hooks    []string

	downgrades []hutch.Downgrade // of its latest process; the plugin's lock guards them
}

// readVersion reads what is in the plugin's folder now.
func (p *Plugin) readVersion(ctx context.Context) (*version, error) {
	v := &version{read: time.Now()}
	dir, err := filepath.EvalSymlinks(p.dir) // a link may be switched to a new version
	if err != nil {
		return nil, failure(Invalid, "%w", err)
	}
	if v.manifest, err = p.host.ReadManifest(dir); err != nil {
		return nil, err
	}
	m, config := v.manifest, p.host.config
	if m.ID != p.id {
		return nil, failure(Invalid, `%s: "id": it has changed from %q to %q; unload the plugin, and load it anew`, filepath.Join(dir, manifestName), p.id, m.ID)
	}
	if len(config.Runtimes) > 0 && !slices.Contains(config.Runtimes, m.Runtime) {
		return nil, failure(Policy, `%s: "runtime": the application does not allow %s; choose one of %s`, filepath.Join(dir, manifestName), m.Runtime, strings.Join(config.Runtimes, ", "))
	}
	for _, capability := range slices.Sorted(maps.Keys(m.Permissions)) {
		if m.Permissions[capability] && p.grants(ctx, capability) {
			v.granted = append(v.granted, capability)
		}
	}
	if ctx.Err() != nil { // that may be why something was not granted
		return nil, p.attribute(canceled(ctx))
	}
	v.load = wire.Load{File: filepath.Join(dir, m.Main), Roots: []string{dir}, Methods: p.host.names, MaxResult: int64(p.options.Limits.Result)}
	v.load.Terms = wire.Terms{UseNode: useNode, Memory: advice.PluginMemory.String()}
	if err := p.host.keepVaultsApart(p, dir); err != nil {
		return nil, p.attribute(err)
	}
	if config.Vault.Dir != "" && slices.Contains(v.granted, downloadCapability) {
		if v.vault, err = p.host.openVault(p.identity); err != nil {
			return nil, failure(Unavailable, "open the vault: %w", err)
		}
		v.load.Roots = append(v.load.Roots, v.vault.Files())
	}
	if m.Runtime != executable {
		if v.load.Source, err = readSource(dir, m.Main); err != nil {
			return nil, failure(Invalid, "%s: %w", v.load.File, err)
		}
	}
	return v, nil
}

func (p *Plugin) grants(ctx context.Context, capability string) bool {
	if p.link.Grant != nil {
		return p.link.Grant(ctx, capability)
	}
	return p.options.Grant == nil || p.options.Grant(capability)
}

func readSource(dir, name string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	source, err := readText(root, name, guest.MaxSource)
	return string(source), err
}

// learn keeps what the version's first process has answered to its load.
func (v *version) learn(answer json.RawMessage) *Error {
	var loaded wire.Loaded
	misnamed := func(name string) bool { return name == "" || len(name) > maxHookName }
	if len(answer) > maxSnapshot {
		return failure(Limit, "its code has more than %d bytes once it is compiled", maxSnapshot)
	}
	if json.Unmarshal(answer, &loaded) != nil || len(loaded.Hooks) == 0 || len(loaded.Hooks) > maxHooks || slices.ContainsFunc(loaded.Hooks, misnamed) {
		return failure(Exception, `it must answer load with {"hooks": [...]}: 1 to %d names of 1 to %d bytes`, maxHooks, maxHookName)
	}
	slices.Sort(loaded.Hooks)
	v.hooks, v.load.Snapshot = slices.Compact(loaded.Hooks), loaded.Snapshot
	return nil
}

// permit says why the version may not call m, if it may not.
func (v *version) permit(m *method) error {
	switch {
	case m.Capability == "" || slices.Contains(v.granted, m.Capability):
		return nil
	case v.manifest.Permissions[m.Capability]:
		return failure(Policy, "api.%s needs the capability %q, which the application has not granted", m.Name, m.Capability)
	}
	return failure(Policy, `api.%s needs the capability %q; declare it in %s: "permissions": {%[2]q: true}`, m.Name, m.Capability, manifestName)
}
