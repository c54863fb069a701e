package plugin

import (
	"cmp"
	"context"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sidecar/pluginlink"
	"github.com/hutch-sandbox/hutch/plugin/internal/vault"
)

// Vault sets up the asset vaults, in which plugins with the download capability keep what the host has
// fetched for them. docs/plugins.md describes the layout.
type Vault struct {
	// Dir holds a folder for each plugin, by id, and is made when it is first needed. If it is empty, the
	// vault's methods fail with [Unavailable]. With tenants, it must lie outside every plugin's folder.
	Dir string

	// Consent is asked before each fetch, and may wait for a person until ctx is done. If it is nil, a
	// download that is not cached fails with [Unavailable].
	Consent func(ctx context.Context, request Download) bool
	// ConsentTime is how long Consent may take before it counts as a no. The default is 120 s.
	ConsentTime time.Duration

	// Allow and Deny are network rules, as in a policy. A nil Allow is "*": any public address. A private
	// mirror needs a rule for its address too, as in {"*", "10.1.2.3:443"}.
	Allow, Deny []string

	// FileSize and TotalSize are the most bytes in one asset, and in one plugin's vault. The defaults are
	// 200 MiB and 1 GiB.
	FileSize, TotalSize int64
}

// TenantDir gives the folder beneath Dir that holds a tenant's vaults, by id, and nothing of any other's. Without
// a tenant or a Dir there is no such folder, and it gives "".
func (v Vault) TenantDir(tenant string) string {
	if v.Dir == "" || tenant == "" {
		return ""
	}
	return vault.TenantDir(v.Dir, tenant)
}

// Download is what a plugin asks consent for. All of it but Tenant is the plugin's own text.
type Download struct {
	Plugin string // its id
	URL    string
	Dest   string
	SHA256 string // in hexadecimal, or empty
	Reason string
	Tenant string
}

const downloadCapability = "download"

// assets is the instance of the vault's methods.
type assets struct{ *vault.Vault }

func vaultAPI() API {
	return API{
		{"download", downloadCapability, assets.download, []string{"request"},
			"Has the host fetch a file into the vault, unless dest is there already and matches sha256. Its path can be imported."},
		{"statAsset", downloadCapability, assets.stat, []string{"dest"}, "Describes an asset, or gives null if there is none."},
		{"readAsset", downloadCapability, assets.read, []string{"dest", "range"}, "Reads an asset, or at most 32 MiB of it."},
		{"deleteAsset", downloadCapability, assets.delete, []string{"dest"}, "Deletes an asset, and says whether there was one."},
	}
}

func (a assets) download(ctx context.Context, request vault.Request) (vault.Fetched, error) {
	return a.Download(ctx, request)
}

func (a assets) stat(_ context.Context, dest string) (*vault.Asset, error) { return a.Stat(dest) }

func (a assets) read(_ context.Context, dest string, part *Range) (Bytes, error) {
	if part == nil {
		part = &Range{}
	}
	return a.Read(dest, part.Offset, part.Length)
}

func (a assets) delete(ctx context.Context, dest string) (bool, error) { return a.Delete(ctx, dest) }

// openVault opens the vault of a plugin.
func (h *Host) openVault(who identity) (*vault.Vault, error) {
	settings := h.config.Vault
	config := vault.Config{ConsentTime: settings.ConsentTime, FileSize: settings.FileSize, TotalSize: settings.TotalSize}
	config.Network.Rules = h.rules
	if settings.Consent != nil {
		config.Consent = func(ctx context.Context, r vault.Request) bool {
			return settings.Consent(ctx, Download{Plugin: who.id, Tenant: who.tenant, URL: r.URL, Dest: r.Dest, SHA256: r.SHA256, Reason: r.Reason})
		}
	}
	return vault.Open(vault.TenantDir(settings.Dir, who.tenant), who.id, config)
}

// keepVaultsApart refuses a load from folder that would show a plugin the vaults of tenants, because they lie in
// a plugin's folder, all of which it can read. Where there are no tenants, vaults may lie there.
func (h *Host) keepVaultsApart(p *Plugin, folder string) *Error {
	refuse := func(clash pluginlink.Place) *Error {
		return failure(Invalid, "the vaults in %s lie inside %s, where that plugin could read every tenant's; keep them elsewhere", clash.Vaults, clash.Folder)
	}
	place := pluginlink.Place{Folder: folder, Vaults: h.config.Vault.Dir}
	if place.Vaults != "" && vault.Inside(place.Vaults, folder) && (p.tenant != "" || vault.HasTenants(place.Vaults)) {
		return refuse(place)
	}
	if p.tenant == "" {
		place.Vaults = ""
	}
	if clash, ok := p.site().Enter(p, place, vault.Inside); !ok {
		return refuse(clash)
	}
	if p.life.Err() != nil { // a reload has outlasted the unload, and will start nothing
		p.processes.Wait()
		p.site().Leave(p)
	}
	return nil
}

func (p *Plugin) site() *pluginlink.Site { return cmp.Or(p.link.Site, &p.host.site) }
