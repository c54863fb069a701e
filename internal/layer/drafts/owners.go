package drafts

// MixedOwners says whether a run has failed on a directory of another owner or group, which later runs must look for.
func (d *Draft) MixedOwners() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.manifest.MixedOwners
}

// NoteMixedOwners records such a failure. It does nothing once the draft is closed.
func (d *Draft) NoteMixedOwners() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lock == nil || d.manifest.MixedOwners {
		return nil
	}
	d.manifest.MixedOwners = true
	return d.writeManifest()
}
