//go:build linux

package survey

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// Command is what a command needs from outside the system's directories.
type Command struct {
	Path     string // where the host has it, or ""
	Installs []plan.Install
	Links    []plan.Link
	Env      []string // that tells it where its installation is
}

// Lookup finds a command as a shell in dir would, and follows its links and interpreters to their
// installations. For a shell or a wrapper such as env, it also looks up the words of the arguments.
func Lookup(argv []string, searchPath, dir string, facts plan.Facts) Command {
	f := finder{facts: facts, searchPath: searchPath}
	if f.Path = f.onPath(argv[0]); strings.Contains(argv[0], "/") {
		if f.Path = argv[0]; !filepath.IsAbs(f.Path) {
			f.Path = filepath.Join(dir, f.Path)
		}
	}
	if !executable(f.Path) {
		return Command{}
	}
	f.follow(f.Path, true)
	if slices.Contains(strings.Fields(wrappers), filepath.Base(argv[0])) {
		for _, word := range commandWords(argv[1:]) {
			if name := f.onPath(word); name != "" {
				f.follow(name, false)
			}
		}
	}
	return f.Command
}

const wrappers = "sh bash dash zsh ksh fish env timeout nice nohup time xargs stdbuf strace"

// commandWords gives the first distinct words that could name a command.
func commandWords(args []string) (words []string) {
	const most = 64
	for _, arg := range args {
		for word := range strings.FieldsFuncSeq(arg, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()`'\"", r) }) {
			if len(words) == most {
				return words
			}
			if word[0] != '-' && !strings.ContainsAny(word, "/=$<>*{}[]") && !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	return words
}

type finder struct {
	Command
	facts      plan.Facts
	searchPath string
	seen       []string
}

func (f *finder) onPath(name string) string {
	for dir := range strings.SplitSeq(f.searchPath, ":") {
		if candidate := filepath.Join(dir, name); filepath.IsAbs(dir) && !strings.Contains(name, "/") && executable(candidate) {
			return candidate
		}
	}
	return ""
}

func executable(name string) bool {
	var stat unix.Stat_t
	return unix.Stat(name, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Mode&0o111 != 0
}

// follow binds what the program at name needs. named says that the caller chose it. Otherwise it may be
// a guest's choice, made with a link or a #! line, and only a recognised toolchain is bound.
func (f *finder) follow(name string, named bool) {
	const most = 128
	if slices.Contains(f.seen, name) || len(f.seen) == most || !executable(name) {
		return
	}
	f.seen = append(f.seen, name)
	file, err := Resolve(name)
	if err != nil || secret(file.Name) {
		return
	}
	for _, link := range file.Via {
		if executable(link.Name) {
			f.bind(link.Name, false) // a virtual environment's python is a link to its base
		}
		named = named && !f.granted(link.Name)
	}
	if !f.bind(file.Name, named) {
		return
	}
	f.Links = append(f.Links, file.Via...)
	line, isScript := strings.CutPrefix(head(file.Name, 256), "#!")
	line, _, _ = strings.Cut(line, "\n")
	words := strings.Fields(line)
	if !isScript || len(words) == 0 || !filepath.IsAbs(words[0]) {
		return
	}
	f.follow(words[0], false)
	if filepath.Base(words[0]) == "env" {
		for _, word := range commandWords(words[1:]) {
			f.follow(f.onPath(word), true) // the caller's PATH chooses it
		}
	}
}

func (f *finder) granted(name string) bool {
	return beneath(name, f.facts.Read) || beneath(name, f.facts.Write)
}

// secret says whether name lies in a folder of credentials.
func secret(name string) bool {
	const folders = ".ssh .gnupg .aws .azure .kube .docker .password-store .config/gcloud .config/gh"
	return slices.ContainsFunc(strings.Fields(folders), func(folder string) bool { return strings.Contains(name, "/"+folder+"/") })
}

// bind adds the installation of the program at name, and says whether the guest will see the program.
func (f *finder) bind(name string, named bool) bool {
	if beneath(name, f.facts.System) {
		return true
	}
	root, parts, recognised := layout(name, f.facts.Home)
	granted := f.granted(name)
	if recognised || named && !granted {
		f.add(root, parts)
		f.addCompanions(name, root)
	}
	return recognised || named || granted
}

// add binds those of parts that root has. A part that is a link is recreated and never followed.
func (f *finder) add(root string, parts []string) {
	if slices.ContainsFunc(f.Installs, func(i plan.Install) bool { return i.Root == root }) {
		return
	}
	install := plan.Install{Root: root}
	for _, part := range parts {
		name := filepath.Join(root, part)
		var stat unix.Stat_t
		if unix.Lstat(name, &stat) != nil || f.facts.Home != "" && plan.Within(f.facts.Home, name) {
			continue
		}
		if kind := stat.Mode & unix.S_IFMT; kind == unix.S_IFDIR || kind == unix.S_IFREG {
			install.Parts = append(install.Parts, describe(name, &stat, nil))
		} else if target, err := os.Readlink(name); err == nil {
			f.Links = append(f.Links, plan.Link{Name: name, Target: target})
		}
	}
	f.Installs = append(f.Installs, install)
}

// addCompanions binds what an installation keeps elsewhere.
func (f *finder) addCompanions(name, root string) {
	home := f.facts.Home
	for line := range strings.Lines(head(root+"/pyvenv.cfg", 4096)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			f.follow(filepath.Join("/", strings.TrimSpace(value), "python3"), false)
		}
	}
	switch {
	case home == "":
	case filepath.Dir(name) == home+"/.local/bin" && strings.Contains(head(name, 256), "python"):
		f.add(home+"/.local", []string{"lib"}) // pip install --user
	case filepath.Base(filepath.Dir(name)) == "shims" && exists(root+"/installs"):
		f.add(home+"/.tool-versions", []string{"."})
	case exists(root + "/bin/rustup"):
		dir := os.Getenv("RUSTUP_HOME")
		if dir == "" {
			dir = home + "/.rustup"
		}
		if rustup, err := Resolve(dir); err == nil {
			f.add(rustup.Name, []string{"toolchains", "settings.toml"})
			f.Env = append(f.Env, "RUSTUP_HOME="+rustup.Name)
		}
	}
}
