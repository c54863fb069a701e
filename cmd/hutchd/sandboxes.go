package main

import (
	"context"
	"path/filepath"
	"regexp"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

var validDomain = regexp.MustCompile(`^([A-Za-z0-9-]+\.)*[A-Za-z][A-Za-z0-9-]*(:[0-9]{1,5})?$`)

// snapshotDir gives a folder that all of the installation's hosts have, or "". Each installation has its own, since
// hutchd removes the files that its database does not know.
func (o *options) snapshotDir(ctx context.Context, db *store.DB, data dataDir) (string, error) {
	installation, err := db.Installation(ctx)
	if err != nil {
		return "", err
	}
	switch named := o.server.Sandboxes.SnapshotDir; {
	case named != "":
		return filepath.Abs(filepath.Join(named, installation[:8]))
	case !db.Shared():
	case o.backend.site.Dir == "":
		return "", nil
	default: // the machines' folder may be in another hutchd's data directory
		data = dataDir(filepath.Dir(filepath.Dir(o.backend.site.Dir)))
	}
	return data.path(filepath.Join("snapshots", installation[:8])), nil
}
