//go:build linux

package survey

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// systemPaths are what every guest may read: programs, libraries, and the parts of /etc that hold
// neither secrets nor anything about the host's users or network.
const systemPaths = `/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store /sys/devices/system/cpu
	/etc/ssl/certs /etc/ssl/openssl.cnf /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /etc/ca-certificates/extracted
	/etc/pki/ca-trust /etc/pki/java /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf
	/var/lib/ca-certificates /etc/maven/m2.conf /etc/maven/logging /etc/perl/Net
	/var/lib/gems /var/lib/texmf`

// etcNames are entries of /etc itself. A final * matches the rest of a name.
const etcNames = `alternatives ld.so.cache ld-musl-* localtime timezone os-release debian_version alpine-release
	services protocols mime.types fonts terminfo crypto-policies java* python3* R texmf ImageMagick-*`

// shyDirs are where images and administrators put applications and their settings.
const shyDirs = "/usr/src /usr/local/src /usr/local/etc"

// ahead delivers the facts that [HeadStart] is finding.
var ahead atomic.Pointer[chan plan.Facts]

// HeadStart does the work of the next call of [System] in the background.
func HeadStart() {
	ready := make(chan plan.Facts, 1)
	ahead.Store(&ready)
	go func() { ready <- system() }()
}

// System finds the system's files that exist on this host. It fills in System and OptIn.
func System() plan.Facts {
	if ready := ahead.Swap(nil); ready != nil {
		return <-*ready
	}
	return system()
}

func system() (facts plan.Facts) {
	names, wanted := strings.Fields(systemPaths), strings.Fields(etcNames)
	if etc, err := os.Open("/etc"); err == nil {
		entries, _ := etc.Readdirnames(0)
		_ = etc.Close()
		for _, entry := range entries {
			if slices.ContainsFunc(wanted, func(want string) bool {
				prefix, open := strings.CutSuffix(want, "*")
				return entry == want || open && strings.HasPrefix(entry, prefix)
			}) {
				names = append(names, "/etc/"+entry)
			}
		}
	}
	for _, name := range names {
		if file, err := Resolve(name); err == nil && file.Public {
			facts.System = append(facts.System, file)
		}
	}
	for name := range strings.FieldsSeq(shyDirs) {
		facts.OptIn = append(facts.OptIn, withEntries(name)...)
	}
	return facts
}

// withEntries gives a directory that is not empty, and then its first entries, so that a grant of one
// does not show the others.
func withEntries(name string) []plan.Path {
	const most = 64
	entries, _ := os.ReadDir(name)
	if len(entries) == 0 {
		return nil
	}
	dir, err := Resolve(name)
	if err != nil {
		return nil
	}
	list := []plan.Path{dir}
	for _, entry := range entries[:min(len(entries), most)] {
		var stat unix.Stat_t
		if name := dir.Name + "/" + entry.Name(); entry.Type() != os.ModeSymlink && unix.Lstat(name, &stat) == nil {
			list = append(list, describe(name, &stat, nil))
		}
	}
	return list
}

// spelling gives name, since a file without links on its way has no other.
func spelling(name string, _ *unix.Stat_t) string { return name }
