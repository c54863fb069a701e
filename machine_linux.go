package hutch

import (
	"errors"

	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
)

func (s *Session) show() error {
	if !s.plan.Namespaces && len(s.machine.Places) > 0 {
		return errors.New("a workspace or a store needs user namespaces; see `hutch doctor`")
	}
	home, _ := s.box.Dirs()
	root, err := s.box.OpenRoot()
	s.machine.View = launch.View{Root: root, Home: home, UID: s.plan.HostUID, GID: s.plan.HostGID, Dead: s.box.Dead}
	return err
}
