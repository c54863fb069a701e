//go:build unix

package survey

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// maxDirs bounds the search for repositories beneath one writable grant. It goes breadth first.
const maxDirs = 5000

// guardRepositories finds, beneath the writable grants, the files from which the user's next git
// command would take code to run.
//
// A grant that names such a file lifts its guard, but only if it is the operator's.
//
// The same search finds Python's environments and directories of mixed owners, and gives the directories that have a package.json.
func guardRepositories(facts *plan.Facts, operator []string, route route) (nodeProjects []string) {
	g := guardian{facts: facts, route: route, seen: map[string]bool{}, uid: os.Geteuid(), gid: os.Getegid()}
	for _, grant := range facts.Write {
		if grant.Type != plan.Dir || g.seen[grant.Name] {
			continue
		}
		for _, dir := range plan.Between("/", grant.Name) { // its hooks may be kept in the grant
			g.workTree(dir)
			if exists(dir+"/HEAD") && exists(dir+"/objects") {
				g.gitDir(dir, "")
			}
		}
		g.search(grant)
	}
	facts.Write = slices.DeleteFunc(facts.Write, func(grant plan.Path) bool {
		guarded := slices.ContainsFunc(facts.Guards, func(guard plan.Path) bool {
			return plan.Within(grant.Name, guard.Name) &&
				!slices.ContainsFunc(operator, func(named string) bool { return plan.Within(grant.Name, named) && plan.Within(named, guard.Name) })
		})
		if guarded {
			facts.Read = append(facts.Read, grant)
			facts.Notes = append(facts.Notes, advice.Remark{Layer: plan.Filesystem, Text: grant.Name + " is read-only: git would run it, and only the Runner's policy can grant it"})
		}
		return guarded
	})
	if len(facts.Write) > 0 {
		project := facts.Write[0].Name
		if len(facts.GitDirs) > 0 {
			project = filepath.Dir(facts.GitDirs[0])
		}
		facts.GitConfig = guestGitConfig(g.globalSettings(), project, facts.Home)
	}
	return g.nodeProjects
}

type guardian struct {
	facts    *plan.Facts
	route    route
	seen     map[string]bool
	global   []setting
	loaded   bool
	uid, gid int // the caller's

	nodeProjects []string
}

func (g *guardian) search(grant plan.Path) {
	top := grant.Name
	queue := []string{top}
	for visited := 0; len(queue) > 0; visited, queue = visited+1, queue[1:] {
		if visited == maxDirs {
			g.facts.Notes = append(g.facts.Notes, advice.Remark{Layer: plan.Filesystem, Text: fmt.Sprintf(
				"only the first %d directories of %s were searched for git repositories; grant deeper ones by name to guard their hooks", maxDirs, top)})
			return
		}
		dir := queue[0]
		g.seen[dir] = true
		stat, leaf := plainLeaf(dir)
		g.noteOwner(grant, stat)
		if leaf && filepath.Base(dir) != ".git" {
			continue
		}
		entries, err := os.ReadDir(dir)
		if errors.Is(err, os.ErrPermission) && dir != top {
			g.guard(dir) // a guest could have closed it to slip a repository past this search
		}
		has := func(name string) bool {
			return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name })
		}
		if has("pyvenv.cfg") {
			g.facts.Environments = append(g.facts.Environments, dir)
		}
		if has("package.json") {
			g.nodeProjects = append(g.nodeProjects, dir)
		}
		if has(".git") {
			g.workTree(dir)
		}
		isGitDir := has("HEAD") && (has("objects") && has("refs") || has("commondir"))
		if isGitDir || filepath.Base(dir) == ".git" {
			g.gitDir(dir, "")
		}
		for _, entry := range entries {
			name := entry.Name()
			internal := filepath.Base(dir) == ".git" && name != "modules" && name != "worktrees" || isGitDir && name == "objects"
			switch {
			case !entry.IsDir() || !g.route.enters(dir, name):
			case name == "node_modules" || internal:
				g.noteOwnerOf(grant, filepath.Join(dir, name))
			default:
				queue = append(queue, filepath.Join(dir, name))
			}
		}
	}
}

// workTree guards the repository whose .git is in dir, if there is one.
func (g *guardian) workTree(dir string) {
	gitDir := gitDirOf(dir)
	if head(dir+"/.git", 1) != "" {
		g.guard(dir + "/.git")
	}
	if exists(gitDir) {
		g.gitDir(gitDir, dir)
	}
}

// gitDirOf gives a work tree's own directory, which a file named .git may point to.
func gitDirOf(workTree string) string {
	if target, ok := strings.CutPrefix(head(workTree+"/.git", 4096), "gitdir:"); ok {
		return join(workTree, strings.TrimSpace(target))
	}
	return workTree + "/.git"
}

// commonDirOf gives the directory that gitDir shares with other work trees, or "" if it has all itself.
func commonDirOf(gitDir string) string {
	if target := strings.TrimSpace(head(gitDir+"/commondir", 4096)); target != "" {
		return join(gitDir, target)
	}
	return ""
}

// gitDir guards a repository's own directory. workTree is "" if it is not known.
func (g *guardian) gitDir(dir, workTree string) {
	common := dir
	if shared := commonDirOf(dir); shared != "" {
		common = shared
	} else if real, err := Resolve(dir); err == nil && beneath(real.Name, g.facts.Write) && !slices.Contains(g.facts.GitDirs, real.Name) {
		g.facts.GitDirs = append(g.facts.GitDirs, real.Name)
	}
	g.guard(dir + "/commondir")
	hooks := []string{common + "/hooks"}
	for _, s := range slices.Concat(g.globalSettings(), g.settings(common+"/config", 0), g.settings(dir+"/config.worktree", 0)) {
		if s.key == "core.hookspath" && s.value != "" && workTree != "" {
			named := g.expand(workTree, s.value)
			hooks = append(hooks, named)
			if filepath.Base(named) == "_" { // husky's stubs run the scripts beside them
				hooks = append(hooks, filepath.Dir(named))
			}
		}
	}
	for _, dir := range hooks {
		g.guard(dir)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type() == os.ModeSymlink {
				g.guard(filepath.Join(dir, entry.Name()))
			}
		}
	}
}

func (g *guardian) guard(name string) {
	if file, err := Resolve(name); err == nil && file.Type != plan.Device { // people set hooksPath to /dev/null
		g.facts.Guards = append(g.facts.Guards, file)
	}
}

// settings reads and guards a configuration file, with the files that it includes.
func (g *guardian) settings(name string, depth int) (all []setting) {
	const deepest, mostIncludes = 3, 8
	g.guard(name)
	includes := 0
	for _, s := range parseGitConfig(head(name, 1<<20)) {
		all = append(all, s)
		if (s.key == "include.path" || s.key == "includeif.path") && depth < deepest && includes < mostIncludes {
			includes++
			for _, included := range g.settings(g.expand(filepath.Dir(name), s.value), depth+1) {
				if s.key == "includeif.path" {
					included.conditions = append(included.conditions, s.subsection)
				}
				all = append(all, included)
			}
		}
	}
	return all
}

// globalSettings gives the system's and the user's settings, in git's order.
func (g *guardian) globalSettings() []setting {
	if g.loaded {
		return g.global
	}
	g.loaded = true
	names := []string{"/etc/gitconfig"}
	if named := os.Getenv("GIT_CONFIG_GLOBAL"); filepath.IsAbs(named) {
		names = append(names, named)
	} else if home := g.facts.Home; home != "" {
		names = append(names, cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config")+"/git/config", home+"/.gitconfig")
	}
	for _, name := range names {
		g.global = append(g.global, g.settings(name, 0)...)
	}
	return g.global
}

func (g *guardian) expand(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join("/", g.facts.Home, rest)
	}
	return join(dir, name)
}

func join(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}
