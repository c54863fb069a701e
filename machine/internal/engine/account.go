package engine

import (
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
	"github.com/hutch-sandbox/hutch/machine"
)

// Accounts gives the files to mount over the image's lists of users and groups. Only an interactive machine has any.
// An engine shows no file of an image before it runs, so the shell is taken to be bash.
func Accounts(spec machine.Spec) []plan.Text {
	if !spec.Interactive {
		return nil
	}
	return login.Accounts(spec.Policy.User.UID, spec.Policy.User.GID, machine.HomeDir, login.Bash)
}
