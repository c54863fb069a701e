//go:build unix

package survey

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

const maxLinks = 40 // as in the kernel

// Resolve follows name, which is absolute, to the real file.
func Resolve(name string) (plan.Path, error) {
	var stat unix.Stat_t
	var via []plan.Link
	var closed []string
	at, rest := "/", name
	for {
		var part string
		part, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		next := filepath.Join(at, part)
		if err := unix.Lstat(next, &stat); err != nil {
			return plan.Path{}, &os.PathError{Op: "look up", Path: name, Err: err}
		}
		if stat.Mode&unix.S_IFMT != unix.S_IFLNK {
			at = next
			if strings.Trim(rest, "/") == "" {
				file := describe(spelling(at, &stat), &stat, via)
				file.Enclosed = slices.ContainsFunc(closed, func(dir string) bool { return dir != at && plan.Within(at, dir) })
				return file, nil
			}
			if stat.Mode&unix.S_IXOTH == 0 {
				closed = append(closed, at)
			}
			continue
		}
		target, err := os.Readlink(next)
		if err == nil && len(via) == maxLinks {
			err = &os.PathError{Op: "look up", Path: name, Err: unix.ELOOP}
		}
		if err != nil {
			return plan.Path{}, err
		}
		via, rest = append(via, plan.Link{Name: next, Target: target}), target+"/"+rest
		if filepath.IsAbs(target) {
			at = "/"
		}
	}
}

func describe(name string, stat *unix.Stat_t, via []plan.Link) plan.Path {
	file := plan.Path{Name: name, UID: int(stat.Uid), GID: int(stat.Gid), ID: [2]uint64{uint64(stat.Dev), stat.Ino}, Via: via}
	file.Public = stat.Mode&unix.S_IROTH != 0 && (stat.Mode&unix.S_IXUSR == 0 || stat.Mode&unix.S_IXOTH != 0)
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		file.Type = plan.Dir
	case unix.S_IFIFO:
		file.Pipe = true
	case unix.S_IFSOCK:
		file.Type = plan.Socket
	case unix.S_IFCHR, unix.S_IFBLK:
		file.Type = plan.Device
	}
	return file
}

// topLevel stands for a grant of "/". The sandbox keeps its own root, and never gets the directories
// that hold the kernel's interfaces and other programs' sockets.
func topLevel() (list []plan.Path) {
	entries, _ := os.ReadDir("/")
	for _, entry := range entries {
		file, err := Resolve("/" + entry.Name())
		if err == nil && !slices.Contains([]string{"/", "/proc", "/sys", "/dev", "/run", "/tmp", plan.OwnDir}, file.Name) {
			list = append(list, file)
		}
	}
	return list
}

// Facts adds to the system's facts all that a plan needs, apart from the command's installation.
func (g Grants) Facts(facts plan.Facts) plan.Facts {
	g.addPaths(&facts)
	hideLogins(&facts)
	hideStore(&facts)
	facts.Home = home()
	projects := guardRepositories(&facts, g.operator, g.route)
	findStore(&facts, projects)
	guardEnvironments(&facts)
	guardCache(&facts)
	facts.HiddenInGit = hiddenFiles(facts)
	if slices.ContainsFunc(facts.Read, func(file plan.Path) bool { return file.Type == plan.Dir }) {
		facts.Sockets = boundSockets(facts.Read)
	}
	return facts
}

func home() string {
	if name := os.Getenv("HOME"); filepath.IsAbs(name) {
		if dir, err := Resolve(name); err == nil && dir.Name != "/" {
			return dir.Name
		}
	}
	return ""
}

// boundSockets finds the sockets beneath dirs that a process has bound. A read-only mount does not stop
// a connection to them.
func boundSockets(dirs []plan.Path) (list []plan.Path) {
	for _, name := range boundNames() {
		if file, err := Resolve(name); err == nil && file.Type == plan.Socket && beneath(file.Name, dirs) {
			list = append(list, file)
		}
	}
	return list
}

// boundNames gives the absolute names by which processes have bound sockets.
func boundNames() (names []string) {
	table, _ := os.ReadFile("/proc/self/net/unix")
	seen := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		_, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if ok && !seen[name] {
			seen[name] = true
			names = append(names, "/"+name)
		}
	}
	return names
}

// head gives up to limit bytes of a regular file, or nothing. It never blocks on a planted FIFO.
func head(name string, limit int64) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	fd, err := unix.Open(name, unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return ""
	}
	file := os.NewFile(uintptr(fd), name)
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(text)
}

func exists(name string) bool { return unix.Access(name, unix.F_OK) == nil }
