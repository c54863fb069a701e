//go:build unix

package survey

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// Lookup finds a command as a shell in dir would, and follows its links and interpreters to their
// installations. It also adds the recognised toolchains of programs that the command may start: those named in
// the arguments of a shell or a wrapper such as env, those granted by name, those that the project's environments
// were made from, and, if dir is granted, all that are on the search path.
func Lookup(argv []string, searchPath, dir string, facts plan.Facts) Command {
	f := finder{facts: facts, searchPath: searchPath, dir: dir}
	f.Path = f.onPath(argv[0])
	if strings.Contains(argv[0], "/") {
		f.Path = join(dir, argv[0])
	}
	if !executable(f.Path) {
		return Command{}
	}
	f.follow(f.Path, true)
	if among(wrappers, filepath.Base(argv[0])) {
		f.followArguments(argv[1:])
	}
	for _, grant := range facts.Read {
		for _, link := range append([]plan.Link{{Name: grant.Name}}, grant.Via...) {
			if grant.Type == plan.File && among("bin shims", filepath.Base(filepath.Dir(link.Name))) {
				f.follow(link.Name, false)
			}
		}
	}
	if facts.NoExec { // the command is a runtime that starts no program
		return f.Command
	}
	if f.granted(dir) {
		f.addToolchains()
	}
	f.addEnvironments()
	return f.Command
}

const wrappers = "sh bash dash zsh ksh fish env timeout nice nohup time xargs stdbuf strace"

func among(list, name string) bool {
	for word := range strings.FieldsSeq(list) {
		if word == name {
			return true
		}
	}
	return false
}

func (f *finder) followArguments(args []string) {
	for _, word := range commandWords(args) {
		if !strings.Contains(word, "/") {
			f.follow(f.onPath(word), false)
		} else if name := join(f.dir, word); f.granted(name) {
			if filepath.Base(name) == "activate" {
				name = filepath.Dir(name) + "/python"
			}
			f.follow(name, false)
		}
	}
}

// commandWords gives the first distinct words that could name a command.
func commandWords(args []string) (words []string) {
	const most = 64
	for _, arg := range args {
		for word := range strings.FieldsFuncSeq(arg, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()`'\"", r) }) {
			if len(words) == most {
				return words
			}
			if word[0] != '-' && !strings.ContainsAny(word, "=$<>*{}[]") && !slices.Contains(words, word) {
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
	dir        string   // where the command starts
	seen       []string // programs
	tried      []string // parts of installations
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
	const most = 1024
	if slices.Contains(f.seen, name) || len(f.seen) == most || !executable(name) {
		return
	}
	f.seen = append(f.seen, name)
	file, err := Resolve(name)
	if err != nil || Secret(file.Name) {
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
	if among("cargo rustc rustdoc rustfmt rustup", filepath.Base(name)) && executable(filepath.Dir(name)+"/rustup") {
		f.addRustup()
	}
	if among("uv uvx", filepath.Base(name)) && !f.facts.NoProject {
		f.addUvPythons()
	}
	line, isScript := strings.CutPrefix(head(file.Name, 256), "#!")
	line, _, _ = strings.Cut(line, "\n")
	words := strings.Fields(line)
	if !isScript || len(words) == 0 || !filepath.IsAbs(words[0]) {
		return
	}
	f.follow(words[0], false)
	if rest := commandWords(words[1:]); filepath.Base(words[0]) == "env" && len(rest) > 0 {
		f.follow(f.onPath(rest[0]), true) // the caller's PATH chooses it
	}
}

// granted says whether name lies in a grant, once the links above it are followed.
func (f *finder) granted(name string) bool {
	if beneath(name, f.facts.Read) || beneath(name, f.facts.Write) {
		return true
	}
	if len(f.facts.Read)+len(f.facts.Write) == 0 {
		return false
	}
	dir, err := Resolve(filepath.Dir(name))
	name = filepath.Join(dir.Name, filepath.Base(name))
	return err == nil && (beneath(name, f.facts.Read) || beneath(name, f.facts.Write))
}

// bind adds the installation of the program at name, and says whether the guest will see the program.
func (f *finder) bind(name string, named bool) bool {
	// /usr/local/go/bin/go shows anyway, but is an installation for the report to name.
	local := strings.HasPrefix(name, "/usr/local/") && strings.Count(name, "/") > 4
	system := f.inSystem(name)
	if system && !local {
		return true
	}
	found, granted := f.layout(name), f.granted(name)
	if found.recognised || named && !granted {
		f.add(found.root, found.parts)
		f.addCompanions(name, found.root)
	}
	if named && len(found.ifNamed) > 0 {
		f.add(found.root, found.ifNamed)
	}
	return found.recognised || named || granted || system
}

func (f *finder) inSystem(name string) bool {
	return beneath(name, f.facts.System) && !beneath(name, f.facts.OptIn)
}

// add binds those of parts that root has. A part that is a link is recreated and never followed.
func (f *finder) add(root string, parts []string) {
	i := slices.IndexFunc(f.Installs, func(install plan.Install) bool { return install.Root == root })
	if i < 0 {
		i, f.Installs = len(f.Installs), append(f.Installs, plan.Install{Root: root})
	}
	install := &f.Installs[i]
	top, _ := Resolve(root) // if it is gone, so are its parts
	for _, part := range parts {
		name := filepath.Join(root, part)
		if slices.Contains(f.tried, name) {
			continue
		}
		f.tried = append(f.tried, name)
		var stat unix.Stat_t
		if unix.Lstat(name, &stat) != nil || f.facts.Home != "" && plan.Within(f.facts.Home, name) {
			continue
		}
		if kind := stat.Mode & unix.S_IFMT; kind == unix.S_IFDIR || kind == unix.S_IFREG {
			file := describe(name, &stat, nil)
			file.Enclosed = top.Enclosed || name != root && !top.Public
			install.Parts = append(install.Parts, file)
		} else if target, err := os.Readlink(name); err == nil {
			f.Links = append(f.Links, plan.Link{Name: name, Target: target})
		}
	}
}

// addCompanions binds what an installation keeps elsewhere.
func (f *finder) addCompanions(name, root string) {
	home := f.facts.Home
	f.follow(basePython(root), false)
	switch {
	case home == "":
	case filepath.Dir(name) == home+"/.local/bin" && strings.Contains(head(name, 256), "python"):
		f.add(home+"/.local", []string{"lib"}) // pip install --user
	case filepath.Base(filepath.Dir(name)) == "shims" && exists(root+"/installs"):
		f.add(home+"/.tool-versions", []string{"."})
	}
}

// addRustup binds the toolchains that rustup's proxies start. Rustup insists that its working
// directories exist, although it writes nothing there.
func (f *finder) addRustup() {
	dir := cmp.Or(os.Getenv("RUSTUP_HOME"), f.facts.Home+"/.rustup")
	if rustup, err := Resolve(dir); err == nil && filepath.IsAbs(dir) {
		f.add(rustup.Name, strings.Fields("toolchains settings.toml update-hashes downloads tmp"))
		f.setEnv("RUSTUP_HOME=" + rustup.Name)
	}
}

// addUvPythons binds the Pythons that uv has installed. It is told their real name, which it records in an environment.
func (f *finder) addUvPythons() {
	dir := cmp.Or(os.Getenv("UV_PYTHON_INSTALL_DIR"), cmp.Or(os.Getenv("XDG_DATA_HOME"), f.facts.Home+"/.local/share")+"/uv/python")
	if pythons, err := Resolve(dir); err == nil && filepath.IsAbs(dir) && len(entriesOf(pythons.Name, ".", "*py*-*")) > 0 {
		f.add(pythons.Name, []string{"."})
		f.setEnv("UV_PYTHON_INSTALL_DIR=" + pythons.Name)
	}
}

func (f *finder) setEnv(entry string) {
	if !slices.Contains(f.Env, entry) {
		f.Env = append(f.Env, entry)
	}
}
