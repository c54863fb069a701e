package plan

import (
	"fmt"
	"slices"
)

// Place is a directory of the host's, by its real name, that the guest sees under another.
type Place struct {
	From, To string
	Write    bool
}

// LeaveInPlace gives each [Place] among the grants its real name back, for a back end that cannot mount. It changes
// no list that it shares. A place that lies in a hidden directory would be lost, so that is an error.
func (f *Facts) LeaveInPlace() error {
	f.Hide = slices.DeleteFunc(slices.Clone(f.Hide), func(hidden Path) bool { return hidden.From != "" }) // each is there by its real name too
	for _, grants := range []*[]Path{&f.Read, &f.Write} {
		for i, grant := range *grants {
			if grant.From == "" {
				continue
			}
			if j := slices.IndexFunc(f.Hide, func(hidden Path) bool { return Within(grant.From, hidden.Name) }); j >= 0 {
				return fmt.Errorf("%s stays at %s, and %s is hidden; keep the two apart", grant.Name, grant.From, f.Hide[j].Name)
			}
			*grants = slices.Clone(*grants)
			(*grants)[i].Name, (*grants)[i].From = grant.From, ""
		}
	}
	return nil
}
