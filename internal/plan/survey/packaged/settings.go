//go:build linux

package packaged

import (
	"bytes"
	"cmp"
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

const (
	largeFile = 128 << 10 // from here on a file is mounted
	maxFile   = 32 << 20
	maxCopied = 4 << 20 // in all; the rest is mounted
	maxFiles  = 4096    // and as many directories and links
	maxLarge  = 64
	maxDepth  = 10
)

// walk is a search of /etc.
type walk struct {
	tree
	sums    sums
	system  []plan.Path
	skipped map[string]bool

	files   []string
	links   []plan.Link
	dirs    []string
	foreign []string // is not shown
}

// settings finds all but the data.
func (t tree) settings(system []plan.Path) *plan.Packaged {
	w := walk{tree: t, sums: t.shipped(), system: system, skipped: map[string]bool{}}
	for name := range strings.FieldsSeq(identity + " " + machinery) {
		w.skipped["/etc/"+name] = true
	}
	for _, file := range system {
		w.skipped[file.Name] = true
	}
	tops := map[string]bool{}
	for name := range w.sums {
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
	case e.kind == unix.DT_REG && len(w.files) < maxFiles && (w.sums[e.name] != nil || isGenerated(e.name)):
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
			buffer := make([]byte, largeFile)
			for i := next.Add(1) - 1; i < int64(len(w.files)); i = next.Add(1) - 1 {
				settings[i], verdicts[i] = w.read(w.files[i], buffer)
			}
		})
	}
	reading.Wait()
	copied, large := 0, 0
	for i, file := range settings {
		if copied += len(file.Content); copied > maxCopied {
			file.Content, file.Large = "", true
		}
		if file.Large {
			large++
		}
		if verdicts[i] == asShipped && (!file.Large || large <= maxLarge) {
			found.Files = append(found.Files, file)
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
func (w *walk) read(name string, buffer []byte) (plan.Setting, verdict) {
	var stat unix.Stat_t
	fd := w.open(name, unix.S_IFREG, &stat)
	defer fds.CloseAll(fd)
	if fd < 0 || !public(&stat) || stat.Size > maxFile {
		return plan.Setting{}, private
	}
	file := plan.Setting{Name: name, Large: stat.Size > largeFile, Executable: stat.Mode&unix.S_IXOTH != 0, Stamp: StampOf(&stat)}
	sum := w.sums[name]
	digest := newHash(sum)
	for left := stat.Size; left > 0; left -= largeFile {
		part := buffer[:min(left, largeFile)]
		if _, err := io.ReadFull(descriptor(fd), part); err != nil || bytes.Contains(part, []byte("PRIVATE KEY-----")) {
			return plan.Setting{}, private
		}
		if digest != nil {
			digest.Write(part)
		}
		if !file.Large {
			file.Content = string(part)
		}
	}
	if digest != nil && !bytes.Equal(digest.Sum(nil), sum) {
		return plan.Setting{}, changed
	}
	return file, asShipped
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

// addLinks keeps the links that lead to something which the guest has. No database has those that a
// package's scripts make, as to switch a module on.
func (w *walk) addLinks(found *plan.Packaged) {
	shown := map[string]bool{}
	for _, file := range found.Files {
		for name := file.Name; name != "/etc"; name = path.Dir(name) {
			shown[name] = true
		}
	}
	for before := -1; before < len(found.Links); { // one may lead to another
		before = len(found.Links)
		w.links = slices.DeleteFunc(w.links, func(link plan.Link) bool {
			target := destination(link)
			if shown[target] || within(target, w.system) {
				found.Links, shown[link.Name] = append(found.Links, link), true
			}
			return shown[link.Name]
		})
	}
	for _, link := range w.links {
		w.foreign = append(w.foreign, link.Name)
	}
	slices.SortFunc(found.Links, func(a, b plan.Link) int { return cmp.Compare(a.Name, b.Name) })
}

// destination gives the name that a link holds, from the root.
func destination(link plan.Link) string {
	if path.IsAbs(link.Target) {
		return path.Clean(link.Target)
	}
	return path.Join(path.Dir(link.Name), link.Target)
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
