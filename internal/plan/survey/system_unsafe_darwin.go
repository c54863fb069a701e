package survey

import (
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// systemPaths are what every guest may read. /System and /usr are not given whole, since the first leads to
// the users' volume, and Homebrew keeps its servers' data in the second.
const systemPaths = `/bin /sbin /usr/bin /usr/sbin /usr/lib /usr/libexec /usr/share /nix/store
	/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple /Library/Frameworks
	/Library/Developer/CommandLineTools /Applications/Xcode.app /var/db/xcode_select_link
	/Library/Preferences/com.apple.dt.Xcode.plist /Library/Java/JavaVirtualMachines /Library/Perl /Library/Ruby
	/var/db/dyld /var/db/timezone /var/select /etc/localtime /etc/services /etc/protocols /etc/apache2/mime.types
	/etc/ssl/cert.pem /etc/ssl/certs /etc/ssl/openssl.cnf
	/usr/local/bin /usr/local/lib /usr/local/libexec /usr/local/include /usr/local/share /usr/local/opt /usr/local/Cellar
	/usr/local/etc/ca-certificates /usr/local/etc/openssl@3/openssl.cnf
	/opt/homebrew/etc/ca-certificates /opt/homebrew/etc/openssl@3/openssl.cnf`

// System finds the system's files that exist on this host.
func System() (facts plan.Facts) {
	for name := range strings.FieldsSeq(systemPaths) {
		if file, err := Resolve(name); err == nil && file.Public {
			facts.System = append(facts.System, file)
		}
	}
	return facts
}

// spelling gives a name without links as the kernel has it, which is the only way in which Seatbelt
// matches it. Most volumes ignore case and Unicode form, and the users' volume has two sets of names.
func spelling(name string, stat *unix.Stat_t) string {
	kind := stat.Mode & unix.S_IFMT
	if kind != unix.S_IFDIR && kind != unix.S_IFREG { // opening it could act on it
		return name
	}
	fd, err := unix.Open(name, unix.O_EVTONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return name
	}
	defer func() { _ = unix.Close(fd) }()
	buffer := new([unix.PathMax]byte)
	var pinner runtime.Pinner // its address is passed as a number
	pinner.Pin(buffer)
	defer pinner.Unpin()
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETPATH, int(uintptr(unsafe.Pointer(buffer)))); err != nil {
		return name
	}
	spelt := unix.ByteSliceToString(buffer[:])
	if kind == unix.S_IFREG && stat.Nlink > 1 && !strings.EqualFold(spelt, name) { // it may be that of another hard link
		return name
	}
	return spelt
}
