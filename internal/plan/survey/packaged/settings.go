//go:build linux

package packaged

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"hash"
	"io"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Names in /etc that stay out even if a package shipped them.
const (
	// identity is about the host, or is the guest's own. A login shell would lose its PATH to the profile,
	// and has no ~/.profile to restore it.
	identity = `passwd group shadow gshadow sudoers sudoers.d hostname hosts resolv.conf nsswitch.conf machine-id
		fstab crypttab mtab gitconfig environment profile profile.d apt apk pacman.d`
	// machinery boots the host and logs its users in. No guest can do that, and each file takes time.
	machinery = `init.d conf.d sv runit systemd udev kernel grub.d modprobe.d sysctl.d network NetworkManager dhcp ppp ufw
		cron.d cron.daily cron.weekly cron.monthly logcheck apparmor apparmor.d selinux pam.d security
		console-setup update-motd.d skel ssh/moduli ssh/sshd_config`
)

// generated are patterns of the files that packages write as they are installed, and so have no hash. Their
// formats have no place for a credential.
var generated = []string{"/etc/papersize", "/etc/xml/catalog", "/etc/xml/*.xml"}

// catalogue is the namespace that tells an XML catalogue from any other file beside it.
const catalogue = "urn:oasis:names:tc:entity:xmlns:xml:catalog"

const (
	largeFile = 128 << 10 // from here on a mount costs less than a copy
	maxCopied = 4 << 20   // in all
	maxFiles  = 4096      // and as many directories and links
	maxDepth  = 10
)

// walk is a search of /etc.
type walk struct {
	tree
	records records
	system  []plan.Path
	skipped map[string]bool

	files   []string
	links   []plan.Link
	dirs    []string
	foreign []string // is not shown
}

// settings finds all but the data.
func (t tree) settings(system []plan.Path) *plan.Packaged {
	w := walk{tree: t, records: t.shipped(), system: system, skipped: map[string]bool{}}
	for name := range strings.FieldsSeq(identity + " " + machinery) {
		w.skipped["/etc/"+name] = true
	}
	for _, file := range system {
		w.skipped[file.Name] = true
	}
	tops := map[string]bool{}
	for name := range w.records {
		tops[top(name)] = true
	}
	for _, name := range generated {
		tops[top(name)] = true
	}
	entries, _ := t.list("/etc", new(unix.Stat_t))
	for _, e := range entries {
		if e.kind != unix.DT_DIR || tops[e.name] {
			w.visit(e)
		}
	}
	found := new(plan.Packaged)
	w.addFiles(found)
	w.addLinks(found)
	w.copyLinked(found)
	w.addDirs(found)
	return found
}

// top gives the entry of /etc that holds name.
func top(name string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(name, "/etc/"), "/")
	return "/etc/" + first
}

// visit sorts an entry and all beneath it. It follows no link, and enters no directory that is closed to some.
func (w *walk) visit(e entry) {
	switch {
	case w.skipped[e.name]:
	case e.kind == unix.DT_REG && len(w.files) < maxFiles && (w.records[e.name].sum != nil || isGenerated(e.name)):
		w.files = append(w.files, e.name)
		return
	case e.kind == unix.DT_LNK && len(w.links) < maxFiles:
		if target, err := os.Readlink(string(w.tree) + e.name); err == nil {
			w.links = append(w.links, plan.Link{Name: e.name, Target: target})
			return
		}
	case e.kind == unix.DT_DIR:
		entries, ok := w.list(e.name, new(unix.Stat_t))
		if ok && len(w.dirs) < maxFiles && strings.Count(e.name, "/") <= maxDepth {
			w.dirs = append(w.dirs, e.name)
			for _, inner := range entries {
				w.visit(inner)
			}
			return
		}
	}
	if e.kind == unix.DT_DIR {
		e.name += "/*"
	}
	w.foreign = append(w.foreign, e.name)
}

func isGenerated(name string) bool {
	return slices.ContainsFunc(generated, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// addFiles keeps the files that are as they were shipped.
func (w *walk) addFiles(found *plan.Packaged) {
	slices.Sort(w.files)
	settings, verdicts := make([]plan.Setting, len(w.files)), make([]verdict, len(w.files))
	var next atomic.Int64
	var reading sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 4) {
		reading.Go(func() {
			var buffer []byte
			for i := next.Add(1) - 1; i < int64(len(w.files)); i = next.Add(1) - 1 {
				settings[i], verdicts[i] = w.read(w.files[i], &buffer)
			}
		})
	}
	reading.Wait()
	room := maxCopied
	for i, file := range settings {
		if verdicts[i] == asShipped && len(file.Content) <= room {
			found.Files, room = append(found.Files, file), room-len(file.Content)
			continue
		}
		w.foreign = append(w.foreign, w.files[i])
		if verdicts[i] == changed {
			found.Changed = append(found.Changed, w.files[i])
		}
	}
}

type verdict uint8

const (
	private verdict = iota
	changed
	asShipped
)

// read judges a file by the very bytes that it keeps.
func (w *walk) read(name string, buffer *[]byte) (plan.Setting, verdict) {
	var stat unix.Stat_t
	fd := w.open(name, unix.S_IFREG, &stat)
	defer fds.CloseAll(fd)
	if fd < 0 || !public(&stat) {
		return plan.Setting{}, private
	}
	record := w.records[name]
	file := plan.Setting{Name: name, Executable: stat.Mode&unix.S_IXOTH != 0, Stamp: StampOf(&stat)}
	if stat.Size >= largeFile && w.untouched(&stat, record.original) {
		file.Original, file.Large = record.original, true
		return file, asShipped
	}
	if stat.Size > maxCopied {
		return plan.Setting{}, private
	}
	*buffer = slices.Grow(*buffer, int(stat.Size))
	content := (*buffer)[:stat.Size]
	if _, err := io.ReadFull(descriptor(fd), content); err != nil || bytes.Contains(content, []byte("PRIVATE KEY-----")) {
		return plan.Setting{}, private
	}
	if digest := newHash(record.sum); digest != nil {
		digest.Write(content)
		if !bytes.Equal(digest.Sum(nil), record.sum) {
			return plan.Setting{}, changed
		}
	}
	if record.sum == nil && strings.HasPrefix(name, "/etc/xml/") && !bytes.Contains(content, []byte(catalogue)) {
		return plan.Setting{}, private
	}
	file.Content = string(content)
	return file, asShipped
}

// untouched says whether a copy still has the size and time of its original. That spares hashing megabytes.
func (t tree) untouched(stat *unix.Stat_t, original string) bool {
	var shipped unix.Stat_t
	return original != "" && unix.Stat(string(t)+original, &shipped) == nil && shipped.Size == stat.Size && shipped.Mtim == stat.Mtim
}

// newHash gives the function that makes such sums. The package manager chose it, and it has only to notice
// an administrator's edit.
func newHash(sum []byte) hash.Hash {
	switch len(sum) {
	case md5.Size:
		return md5.New()
	case sha1.Size:
		return sha1.New()
	case sha256.Size:
		return sha256.New()
	}
	return nil
}

// addDirs keeps the directories that hold something shown, and the drop-in directories in those, which a
// program may insist on. The name of any other could be the host's or a customer's.
func (w *walk) addDirs(found *plan.Packaged) {
	holding, mixed := map[string]bool{}, map[string]bool{}
	mark := func(set map[string]bool, name string) {
		for dir := path.Dir(name); len(dir) > len("/etc") && !set[dir]; dir = path.Dir(dir) {
			set[dir] = true
		}
	}
	for _, file := range found.Files {
		mark(holding, file.Name)
	}
	for _, link := range found.Links {
		mark(holding, link.Name)
	}
	for _, name := range w.foreign {
		mark(mixed, path.Dir(name))
	}
	slices.Sort(w.dirs)
	for _, dir := range w.dirs {
		if holding[dir] || strings.HasSuffix(dir, ".d") && holding[path.Dir(dir)] {
			found.Dirs = append(found.Dirs, plan.SettingsDir{Name: dir, Listable: !mixed[dir]})
		}
	}
}
