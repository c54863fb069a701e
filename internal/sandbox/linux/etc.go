//go:build linux

package linux

import (
	"fmt"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
)

// Accounts gives a guest's lists of users and groups.
func Accounts(shape *plan.Shape, home string) []plan.Text {
	uid, gid := shape.UID, shape.GID
	if shape.Interactive {
		return login.Accounts(uid, gid, home, shape.Shell)
	}
	passwd := fmt.Sprintf("root:x:0:0:root:/root:/bin/sh\n%s:x:%d:%d:%[1]s:%[4]s:/bin/sh\n", plan.UserName, uid, gid, home)
	return []plan.Text{
		{Name: "/etc/passwd", Content: passwd + "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"},
		{Name: "/etc/group", Content: fmt.Sprintf("root:x:0:\n%s:x:%d:\nnogroup:x:65534:\n", plan.UserName, gid)},
	}
}

// NameFiles gives the files by which a guest finds names.
func NameFiles(hostname, resolvConf string) []plan.Text {
	return []plan.Text{
		{Name: "/etc/hostname", Content: hostname + "\n"},
		{Name: "/etc/hosts", Content: Hosts(hostname)},
		{Name: "/etc/nsswitch.conf", Content: "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n"},
		{Name: "/etc/resolv.conf", Content: resolvConf},
	}
}

// Hosts gives a guest's /etc/hosts.
func Hosts(hostname string) string {
	return "127.0.0.1 localhost\n127.0.0.1 " + hostname + "\n::1 localhost ip6-localhost\n"
}
