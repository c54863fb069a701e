package registry

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/hutch-sandbox/hutch/internal/config/version"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
)

// dockerHub is the registry of a name that has none.
const dockerHub = "docker.io"

// repository is where one pull fetches from.
type repository struct {
	name        images.Name
	remote      *remote.Repository
	login       *login
	patience    patience
	connections *http.Transport
}

// connect sends nothing yet.
func connect(name images.Name, patience patience) *repository {
	connections := &http.Transport{
		Proxy:              http.ProxyFromEnvironment,
		DialContext:        (&net.Dialer{Timeout: patience.stall / 2}).DialContext,
		DisableCompression: true, // a digest is of the bytes as they are stored
		// Without HTTP/2 each layer has a connection of its own, and a retry never meets the one that stalled.
	}
	guarded := &transport{base: connections, stall: patience.stall, local: isLoopback(name.Registry)}
	login := &login{registry: name.Registry}
	client := &auth.Client{
		Client:     &http.Client{Transport: &retry.Transport{Base: guarded, Policy: func() retry.Policy { return patience }}},
		Cache:      auth.NewCache(),
		Credential: login.credential,
		ClientID:   "hutch",
	}
	client.SetUserAgent("hutch/" + version.String())
	return &repository{
		name: name, login: login, patience: patience, connections: connections,
		remote: &remote.Repository{
			Client:             client,
			Reference:          registry.Reference{Registry: name.Registry, Repository: name.Repository},
			ManifestMediaTypes: manifestTypes(),
			MaxMetadataBytes:   images.MaxConfig,
		},
	}
}

// isLoopback says whether a host, which may have a port, is this machine by its very name.
func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}
