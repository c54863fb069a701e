//go:build linux

package packaged

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	dpkgStatus   = "/var/lib/dpkg/status"
	apkInstalled = "/lib/apk/db/installed"
	pacmanLocal  = "/var/lib/pacman/local"
)

// record is what a database knows of a file.
type record struct {
	sum      []byte // its length tells its kind
	original string // the file in /usr that it is a copy of, if any
}

// records are by the names of files in /etc.
type records map[string]record

func (s records) add(name string, r record) {
	if strings.HasPrefix(name, "/etc/") && path.Clean(name) == name && newHash(r.sum) != nil {
		s[name] = r
	}
}

func (s records) addHex(name, digits, original string) {
	if sum, err := hex.DecodeString(digits); err == nil {
		s.add(name, record{sum, original})
	}
}

// shipped reads every database that the host has.
func (t tree) shipped() records {
	s := records{}
	t.readDpkg(s)
	t.readUcf(s)
	t.readApk(s)
	t.readPacman(s)
	return s
}

// readDpkg reads the lines " NAME HASH [FLAG...]" beneath each "Conffiles:".
func (t tree) readDpkg(s records) {
	inList := false
	for line := range t.lines(dpkgStatus) {
		switch {
		case !bytes.HasPrefix(line, []byte(" ")):
			inList = string(line) == "Conffiles:"
		case inList:
			text := strings.TrimSuffix(strings.TrimSuffix(string(line[1:]), " remove-on-upgrade"), " obsolete")
			if name, digits, ok := cutLast(text); ok {
				s.addHex(name, digits, "")
			}
		}
	}
}

func cutLast(text string) (before, after string, ok bool) {
	i := strings.LastIndexByte(text, ' ')
	return text[:max(i, 0)], text[i+1:], i >= 0
}

// readUcf reads the files that packages install by script. A script may have filled in the administrator's
// answers before ucf took the hash, so a hash counts only if a package that uses ucf ships a file which has it.
func (t tree) readUcf(s records) {
	names := map[string][]string{} // by hash
	for line := range t.lines("/var/lib/ucf/hashfile") {
		digits, name, _ := strings.Cut(string(line), "  ")
		names[digits] = append(names[digits], name)
	}
	seen := map[string]bool{}
	for line := range t.lines("/var/lib/ucf/registry") {
		owner, _, _ := strings.Cut(string(line), " ")
		if seen[owner] || strings.Contains(owner, "/") {
			continue
		}
		seen[owner] = true
		for line := range t.lines("/var/lib/dpkg/info/" + owner + ".md5sums") {
			digits, original, _ := bytes.Cut(line, []byte("  "))
			for _, name := range names[string(digits)] {
				s.addHex(name, string(digits), "/"+string(original))
			}
		}
	}
}

// readApk reads "F:DIRECTORY", then "R:FILE", then "Z:Q1HASH".
func (t tree) readApk(s records) {
	var dir, file string
	for line := range t.lines(apkInstalled) {
		key, value, _ := bytes.Cut(line, []byte(":"))
		switch {
		case string(key) == "F", len(line) == 0:
			dir, file = "/"+string(value), ""
		case !strings.HasPrefix(dir, "/etc"):
		case string(key) == "R":
			file = string(value)
		case string(key) == "Z" && len(value) > 2:
			if sum, err := base64.StdEncoding.DecodeString(string(value[2:])); err == nil {
				s.add(dir+"/"+file, record{sum: sum})
			}
		}
	}
}

// readPacman reads the lines "NAME\tHASH" beneath each package's "%BACKUP%".
func (t tree) readPacman(s records) {
	packages, _ := t.listOthers(pacmanLocal, new(unix.Stat_t))
	for _, dir := range packages {
		inList := false
		for line := range t.lines(dir.name + "/files") {
			if bytes.HasPrefix(line, []byte("%")) {
				inList = string(line) == "%BACKUP%"
			} else if inList {
				name, digits, _ := strings.Cut(string(line), "\t")
				s.addHex("/"+name, digits, "")
			}
		}
	}
}
