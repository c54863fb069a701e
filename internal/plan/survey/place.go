//go:build unix

package survey

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// Place adds directories to the grants under other names, by which what is hidden in them is hidden too. An earlier
// guest may have written on the way to one, so a symbolic link there is an error.
func Place(facts *plan.Facts, places []plan.Place) error {
	for _, place := range places {
		dir, err := Resolve(place.From)
		switch {
		case err != nil:
			return err
		case len(dir.Via) > 0 || dir.Type != plan.Dir:
			return fmt.Errorf("cannot mount %s: it is not a directory, or a symbolic link leads to it", place.To)
		}
		if !place.Write {
			for _, socket := range boundSockets([]plan.Path{dir}) {
				socket.Name = place.To + strings.TrimPrefix(socket.Name, dir.Name)
				facts.Sockets = append(facts.Sockets, socket)
			}
		}
		for _, hidden := range facts.Hide {
			if hidden.From == "" && plan.Within(hidden.Name, dir.Name) {
				hidden.Name, hidden.From, hidden.Via = path.Join(place.To, strings.TrimPrefix(hidden.Name, dir.Name)), hidden.Name, nil
				facts.Hide = append(slices.Clip(facts.Hide), hidden)
			}
		}
		dir.Name, dir.From = place.To, dir.Name
		if place.Write {
			facts.Write = append(facts.Write, dir)
		} else {
			facts.Read = append(facts.Read, dir)
		}
	}
	return nil
}

// Toolchains is [Lookup] for a command that may not choose among the host's files. It finds only
// recognised toolchains on searchPath, by the bare words of argv.
func Toolchains(argv []string, searchPath string, facts plan.Facts) Command {
	f := finder{facts: facts, searchPath: searchPath}
	for _, word := range commandWords(argv) {
		if !strings.Contains(word, "/") {
			f.follow(f.onPath(word), false)
		}
	}
	return f.Command
}
