//go:build linux

package child

// Retire ends the helper process, for a host that is unlikely to fork again. A later request starts another.
func (s *Spawner) Retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.helper != nil {
		s.helper.kill()
	}
}
