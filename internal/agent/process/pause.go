//go:build linux

package process

import (
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

const (
	// courtesy and patience are those of [freezer.freeze], when a pause begins.
	courtesy, patience = 200 * time.Millisecond, 10 * time.Second
	// vigil is how often a paused machine looks for processes that have woken themselves, as a timer's SIGCONT can.
	vigil = time.Second
)

var errPaused = rpc.Refuse(http.StatusConflict, "the machine is paused; resume it first")

// pause is what must be undone when the machine resumes.
type pause struct {
	freezer  freezer
	restarts []func() // of the commands' clocks
	vigil    *time.Timer
}

// Admit refuses a new command if the machine is paused. Otherwise no pause begins until started is called.
func (m *Machine) Admit() (started func(), err error) {
	m.gate.RLock()
	if m.pause != nil {
		m.gate.RUnlock()
		return nil, errPaused
	}
	return m.gate.RUnlock, nil
}

func (m *Machine) paused() bool {
	m.gate.RLock()
	defer m.gate.RUnlock()
	return m.pause != nil
}

// SetPaused is what [Pause] does. After an error the machine runs as before.
func (m *Machine) SetPaused(paused bool) error {
	m.gate.Lock()
	defer m.gate.Unlock()
	if paused == (m.pause != nil) {
		return nil
	}
	if !paused {
		m.resume()
		return nil
	}
	if _, err := os.Stat(fmt.Sprintf("/proc/self/task/%d/children", os.Getpid())); err != nil { // the freezer would find nothing to stop
		return rpc.Refuse(http.StatusNotImplemented, "cannot pause the machine: its kernel does not list a process's children; use one with CONFIG_PROC_CHILDREN")
	}
	p := &pause{freezer: freezer{reapers: m.Reapers}}
	m.mu.Lock()
	for r := range m.commands {
		p.restarts = append(p.restarts, r.clock.Stop())
	}
	m.mu.Unlock()
	m.pause, p.vigil = p, time.AfterFunc(vigil, func() { m.keepFrozen(p) })
	if err := p.freezer.freeze(courtesy, patience); err != nil {
		m.resume()
		return rpc.Refuse(http.StatusConflict, "cannot pause the machine: %v; end that process first", err)
	}
	return nil
}

func (m *Machine) keepFrozen(p *pause) {
	m.gate.Lock()
	defer m.gate.Unlock()
	if m.pause == p {
		_ = p.freezer.freeze(0, vigil/10) // the next look tries again
		p.vigil.Reset(vigil)
	}
}

// resume ends the pause. The caller holds the gate.
func (m *Machine) resume() {
	m.pause.vigil.Stop()
	m.pause.freezer.thaw()
	for _, restart := range m.pause.restarts {
		restart()
	}
	m.pause = nil
}
