// Package login has what makes an interactive machine's shells behave as a person's would, on every back end: a
// profile, sudo, and a few variables. It is pure.
package login

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// The shells that an account may have.
const (
	Bash  = "/bin/bash"
	Plain = "/bin/sh"
)

// SystemProfile is the first file that a login shell reads.
const SystemProfile = "/etc/profile"

// PathVariable holds the PATH that a command was started with.
const PathVariable = "HUTCH_PATH"

// Profile is for a login shell to read after whatever else [SystemProfile] has.
//
//go:embed profile.sh
var Profile string

var (
	//go:embed sudo.sh
	sudo string
	//go:embed sudo_refused.sh
	sudoRefused string
	//go:embed whoami.sh
	whoami string
)

// Programs gives the programs to put in dir, which is to come first on PATH.
func Programs(dir string, asRoot bool) []plan.Text {
	if !asRoot {
		return []plan.Text{{Name: dir + "/sudo", Content: sudoRefused, Program: true}}
	}
	return []plan.Text{{Name: dir + "/sudo", Content: sudo, Program: true}, {Name: dir + "/whoami", Content: whoami, Program: true}}
}

// Accounts gives the lists of users and groups. The user comes first, since a seeming root has root's id too.
func Accounts(uid, gid int, home, shell string) []plan.Text {
	const (
		passwd = "%s:x:%d:%d:%[1]s:%[4]s:%s\nroot:x:0:0:root:/root:%[5]s\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"
		group  = "%s:x:%d:\nroot:x:0:\nnogroup:x:65534:\n"
	)
	return []plan.Text{
		{Name: "/etc/passwd", Content: fmt.Sprintf(passwd, plan.InteractiveUser, uid, gid, home, shell)},
		{Name: "/etc/group", Content: fmt.Sprintf(group, plan.InteractiveUser, gid)},
	}
}

// Defaults gives the account's variables, which a policy or a command may replace.
func Defaults(shell string) []string {
	return []string{
		"USER=" + plan.InteractiveUser, "LOGNAME=" + plan.InteractiveUser, "SHELL=" + shell,
		"EMAIL=" + plan.InteractiveUser + "@sandbox.invalid", // git commits with it, if it is told of no other
		"npm_config_update_notifier=false",
	}
}

// SetPath completes the PATH among a command's variables with the directories that it lacks, and records the outcome for
// [Profile] to restore.
func SetPath(env map[string]string, dirs ...string) {
	list := strings.Split(env["PATH"], ":")
	for _, dir := range dirs {
		if !slices.Contains(list, dir) {
			list = append(list, dir)
		}
	}
	env["PATH"] = strings.Join(list, ":")
	env[PathVariable] = env["PATH"]
}

// UserPrograms gives the directory in which pip and others install a user's programs.
func UserPrograms(home string) string { return home + "/.local/bin" }
