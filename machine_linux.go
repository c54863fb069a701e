package hutch

import (
	"errors"

	"github.com/hutch-sandbox/hutch/internal/launch"
)

func init() {
	launch.AsMachine = func(options any, machine launch.Machine) { options.(*SessionOptions).machine = &machine }
	launch.ViewOf = func(session any) (launch.View, error) {
		s := session.(*Session)
		if !s.plan.Namespaces && len(s.machine.Places) > 0 {
			return launch.View{}, errors.New("a workspace or a store needs user namespaces; see `hutch doctor`")
		}
		home, _ := s.box.Dirs()
		root, err := s.box.OpenRoot()
		return launch.View{Root: root, Home: home, UID: s.plan.HostUID, GID: s.plan.HostGID, Dead: s.box.Dead}, err
	}
}
