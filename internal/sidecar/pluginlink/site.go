package pluginlink

import (
	"slices"
	"sync"
)

// A Site knows where the plugins of one application are, and its tenants' vaults, so that no plugin's folder holds
// those. Its zero value is ready for use.
type Site struct {
	mu              sync.Mutex
	places          map[any][]Place // by plugin
	folders, vaults map[string]int  // how many places have each
}

// A Place is a plugin's folder, and the directory of its tenant's vault or "".
type Place struct{ Folder, Vaults string }

// Enter adds a place of plugin's, unless some vaults would then be inside some folder. It then gives those two.
func (s *Site) Enter(plugin any, place Place, inside func(vaults, folder string) bool) (clash Place, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for vaults := range s.vaults {
		if inside(vaults, place.Folder) {
			return Place{place.Folder, vaults}, false
		}
	}
	if place.Vaults != "" && s.vaults[place.Vaults] == 0 { // otherwise each folder has been compared with them
		for folder := range s.folders {
			if inside(place.Vaults, folder) {
				return Place{folder, place.Vaults}, false
			}
		}
	}
	if s.places == nil {
		s.places, s.folders, s.vaults = map[any][]Place{}, map[string]int{}, map[string]int{}
	}
	if !slices.Contains(s.places[plugin], place) {
		s.places[plugin] = append(s.places[plugin], place)
		s.count(place, 1)
	}
	return Place{}, true
}

// Leave forgets the places of a plugin that has no process left.
func (s *Site) Leave(plugin any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, place := range s.places[plugin] {
		s.count(place, -1)
	}
	delete(s.places, plugin)
}

func (s *Site) count(place Place, change int) {
	add := func(counts map[string]int, dir string) {
		counts[dir] += change
		if counts[dir] == 0 || dir == "" {
			delete(counts, dir)
		}
	}
	add(s.folders, place.Folder)
	add(s.vaults, place.Vaults)
}
