package plugin

import (
	"context"
	"time"
)

// Reload loads what is in the plugin's folder now. The old version serves until the new one has loaded,
// and finishes the calls that it has. If the new one fails, the old one stays. A new version starts with
// no crashes against it.
func (p *Plugin) Reload(ctx context.Context) error {
	p.mu.Lock()
	stops := p.stops
	p.mu.Unlock()
	select {
	case p.reloading <- struct{}{}:
		defer func() { <-p.reloading }()
	case <-ctx.Done():
		return p.attribute(canceled(ctx))
	}
	err := p.replace(ctx, stops)
	if err != nil && p.loaded() {
		p.emit(EventReloadFailed, err)
	}
	return err
}

// interruption says why a reload that began after so many stops cannot go on, if it cannot. The caller holds the lock.
func (p *Plugin) interruption(stops int) *Error {
	switch {
	case p.life.Err() != nil:
		return errUnloaded()
	case p.stops != stops:
		return errStopped()
	}
	return nil
}

func (p *Plugin) replace(ctx context.Context, stops int) error {
	v, err := p.readVersion(ctx)
	if err != nil {
		return err
	}
	p.mu.Lock()
	if err := p.interruption(stops); err != nil {
		p.mu.Unlock()
		return p.attribute(err)
	}
	proc := p.start(v)
	p.mu.Unlock()
	failed := proc.await(ctx)
	if failed == nil {
		failed = p.adopt(proc, stops)
	}
	if failed != nil {
		proc.stop(errRetired)
		return p.attribute(failed)
	}
	return nil
}

// adopt makes the version that proc has loaded the plugin's.
func (p *Plugin) adopt(proc *process, stops int) *Error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.interruption(stops); err != nil {
		return err
	}
	switch {
	case proc.verdict != nil:
		return proc.verdict
	case p.version == nil:
		p.emit(EventLoaded, nil)
	default:
		p.emit(EventReloaded, nil)
	}
	wanted := !p.options.Lazy || p.current != nil
	p.retire()
	p.version, p.current, p.crashes, p.degradedUntil = proc.version, proc, nil, time.Time{}
	if wanted {
		p.rest()
	} else {
		p.retire()
	}
	return nil
}
