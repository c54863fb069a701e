//go:build linux

package packaged

import (
	"crypto/sha1"
	"encoding/base64"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// tools are for the scripts that make a root.
const tools = `set -e; umask 022; mkdir -p etc usr var/lib/dpkg/info var/lib/ucf
put() { mkdir -p "$(dirname "$1")"; echo "${2:-$1}" > "$1"; }
link() { mkdir -p "$(dirname "$2")"; ln -s "$1" "$2"; }
sum() { md5sum < "$1" | cut -c1-32; }
record() { printf 'Package: p\nConffiles:\n /%s %s%s\nDescription: d\n\n' "$1" "$(sum "$1")" "$2" >> var/lib/dpkg/status; }
ship() { for name; do put "$name"; record "$name"; done; }
ucf() { echo "$(sum $1)  /$1" >> var/lib/ucf/hashfile; printf 'p \t /%s\n' $1 >> var/lib/ucf/registry; }
owns() { echo "$(sum $1)  $1" >> var/lib/dpkg/info/p.md5sums; }
`

func change(t *testing.T, s *Source, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", tools+script)
	cmd.Dir = string(s.root)
	testenv.Output(t, cmd)
}

var system = []plan.Path{{Name: "/usr"}, {Name: "/etc/fonts"}}

// summary names all that was found. A directory ends with /, or with // if it cannot be listed.
func summary(found *plan.Packaged) string {
	var words []string
	for _, file := range found.Files {
		if file.Large {
			file.Name += "=" + file.Original
		}
		words = append(words, file.Name)
	}
	for _, link := range found.Links {
		words = append(words, link.Name+"@")
	}
	for _, dir := range found.Dirs {
		words = append(words, dir.Name+map[bool]string{true: "/", false: "//"}[dir.Listable])
	}
	for _, dir := range found.Data {
		words = append(words, dir.Name)
	}
	for _, name := range found.Changed {
		words = append(words, name+"!")
	}
	return strings.ReplaceAll(strings.Join(words, " "), "/etc/", "")
}

func TestFind(t *testing.T) {
	apkSum := sha1.Sum([]byte("x\n"))
	for name, c := range map[string]struct{ script, want string }{
		"no database":  {`put etc/a`, ""},
		"as shipped":   {`ship etc/a "etc/b c" etc/d/e; put etc/old; record etc/old " obsolete"`, "a b c d/e old d/"},
		"changed":      {`ship etc/a etc/b; put etc/a etc/x`, "b a!"},
		"added":        {`ship etc/d/a; put etc/d/b; put etc/npmrc; put etc/customer/c`, "d/a d/"},
		"added deeper": {`ship etc/d/a etc/d/e/b; put etc/d/customer/c`, "d/a d/e/b d// d/e/"},
		"not public":   {`ship etc/a etc/d/b etc/e/f/c; chmod 640 etc/a; chmod 750 etc/d; chmod 711 etc/e`, ""},
		"identity":     {`ship etc/passwd etc/hosts etc/fstab etc/gitconfig etc/profile.d/a etc/apt/sources.list`, ""},
		"a key":        {`put etc/a "-----BEGIN PRIVATE KEY-----"; record etc/a`, ""},
		"shown anyway": {`ship etc/fonts/a`, ""},
		"not a file":   {`ship etc/a etc/b etc/d/c; mv etc/a etc/d .; ln -s ../a ../d etc; rm etc/b; mkfifo etc/b`, ""},
		"description":  {`put etc/a; printf 'Description: d\n /etc/a %s\n' $(sum etc/a) > var/lib/dpkg/status`, ""},
		"drop-ins":     {`ship etc/d/a; mkdir etc/d/conf.d etc/d/other etc/alone.d`, "d/a d/ d/conf.d/"},
		"generated":    {`put etc/papersize; put etc/xml/catalog; echo ` + catalogue + ` | tee etc/xml/catalog > etc/xml/catalog.old; put etc/xml/source.xml`, "papersize xml/catalog xml/"},
		"links": {`ship etc/d/a; put etc/d/own; link a etc/d/1; link /etc/d/1 etc/d/0; link /usr/bin/x etc/x
			link own etc/d/site; link /home/me etc/d/me; link loop etc/d/loop; link /usr/x etc/passwd`, "d/a d/0@ d/1@ x@ d/"},
		"a link to /usr": {`ship etc/d/a; put usr/lib/b; link /usr/lib/b etc/d/c.d/b
			put usr/closed/c; chmod 700 usr/closed; link /usr/closed/c etc/d/c.d/c`, "d/a d/c.d/b d/c.d/c@ d/ d/c.d/"},
		"ucf": {`put usr/a; owns usr/a; cp usr/a etc; ucf etc/a; put etc/answers password; ucf etc/answers`, "a"},
		"large": {`head -c 200000 /dev/zero > usr/a; touch -d 2020-01-01 usr/a; owns usr/a
			for n in a b c; do cp -p usr/a etc/$n; ucf etc/$n; done; touch etc/b; printf x 1<> etc/c`, "a=/usr/a b c!"},
		"too much": {`head -c 3000000 /dev/zero > etc/a; cp etc/a etc/b; record etc/a; record etc/b`, "a"},
		"apk": {`put etc/d/a x; put etc/d/b y; put etc/c x; Z=Z:Q1` + base64.StdEncoding.EncodeToString(apkSum[:]) + `
			mkdir -p lib/apk/db; printf '%s\n' P:p F:etc/d R:a a:0:0:644 $Z R:b $Z F:usr R:c $Z > lib/apk/db/installed`, "d/a d/ d/b!"},
		"pacman": {`put etc/a; put etc/b; mkdir -p var/lib/pacman/local/p-1
			printf '%%FILES%%\netc/a\netc/b\n\n%%BACKUP%%\netc/a\t%s\netc/b\t%s\n' $(sum etc/a) $(sum etc/a) > var/lib/pacman/local/p-1/files`, "a b!"},
		"data": {`for n in words state uploads closed queue; do put var/lib/$n/d/f; done; put usr/share/state/f
			for n in words uploads closed queue; do link /var/lib/$n/d usr/share/$n/1.0/d; done
			chmod 777 var/lib/uploads/d; chmod 700 var/lib/closed/d; mkfifo var/lib/queue/d/pipe`, "/var/lib/words"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &Source{root: tree(t.TempDir())}
			change(t, s, c.script)
			if got := summary(s.Find(system)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestSourceSurveysAgainOncePackagesChange(t *testing.T) {
	s := &Source{root: tree(t.TempDir())}
	change(t, s, `ship etc/a`)
	first := s.Find(system)
	change(t, s, `put etc/a password`)
	if again := s.Find(system); again != first || again.Files[0].Content != "etc/a\n" {
		t.Errorf("after an edit: %+v", again)
	}
	change(t, s, `ship etc/b`)
	if got := summary(s.Find(system)); got != "b a!" {
		t.Errorf("after an installation: %q", got)
	}
}

func TestNeeds(t *testing.T) {
	const plain = "\x7fELF\x00/lib64/ld-linux-x86-64.so.2\x00libc.so.6\x00puts\x00/usr/share/locale\x00"
	program := filepath.Join(t.TempDir(), "program")
	for _, c := range []struct {
		code, arg string
		want      bool
	}{
		{plain, "file", false},
		{plain, "/etc/wgetrc", true},
		{plain, "/usr/share/groff/site-tmac/man.local", true},
		{plain + "execvp\x00", "", true},
		{plain + "dlopen\x00", "", true},
		{plain + "libmagic.so.1\x00", "", true},
		{plain + "%s/etc/x.conf\x00", "", true},
		{plain + "/usr/share/x\x00", "", true},
		{plain + strings.Repeat("\x00", 1<<20), "", true},
		{"\x7fELF\x00static", "", true},
		{"#!/bin/sh\x00libc.so.6", "", true},
	} {
		testenv.Check(t, os.WriteFile(program, []byte(c.code), 0o644))
		if got := Needs(program, []string{c.arg}); got != c.want {
			t.Errorf("%.99q with %q: got %v", c.code, c.arg, got)
		}
	}
	if !Needs("", nil) {
		t.Error("a program that was not found goes without")
	}
}

func FuzzDatabases(f *testing.F) {
	const sum = "0123456789abcdef0123456789abcdef"
	f.Add("Conffiles:\n /etc/a " + sum + "\n /etc/../root/a " + sum + "\n /etc/b 00\n \n" + strings.Repeat("x", 20<<10))
	f.Add("F:etc\nR:a\nZ:Q1AAAAAAAAAAAAAAAAAAAAAAAAAAA=\nR:../a\nZ:Q1AAAAAAAAAAAAAAAAAAAAAAAAAAA=\nZ:\n")
	f.Add("%BACKUP%\netc/a\t" + sum + "\n\t\n")
	f.Add("p x\n" + sum + "  /etc/a\n../p\n")
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{dpkgStatus, apkInstalled, pacmanLocal + "/p/files", "/var/lib/ucf/hashfile", "/var/lib/ucf/registry", "/var/lib/dpkg/info/p.md5sums"} {
			testenv.Check(t, os.MkdirAll(path.Dir(root+name), 0o755), os.WriteFile(root+name, []byte(text), 0o644))
		}
		for name, r := range tree(root).shipped() {
			if !plan.Within(path.Clean(name), "/etc") || newHash(r.sum) == nil {
				t.Errorf("%q has %+v", name, r)
			}
		}
		selfContained([]byte("\x7fELF" + text))
	})
}
