package hutch

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/envrule"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

const (
	// harmless are the host's variables that every guest gets: they describe the terminal and the locale.
	harmless = placeless + " LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME"
	// placeless are those of them that mean the same in an image, which seldom has the host's locale.
	placeless = "TERM COLORTERM NO_COLOR TZ"

	systemPath = "/usr/local/bin:/usr/bin:/bin"
	imagePath  = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" // for one that sets none
)

// environment is a guest's variables, by name.
type environment map[string]string

// newEnvironment gives the variables that a policy and a run's overrides ask for, and notes on those
// that were dropped.
func newEnvironment(rules policy.Env, overrides []string, facts *plan.Facts) (environment, []advice.Remark, error) {
	env := environment{"PATH": hostPath(), "USER": plan.UserName, "LOGNAME": plan.UserName}
	if facts.Image.ID == "" {
		env.pass(strings.Fields(harmless))
	} else {
		env.takeFromImage(facts)
	}
	if facts.Interactive {
		env.set(login.Defaults(facts.Shell)...)
		delete(env, "HOME") // an image's
	}
	env.pass(rules.Pass)
	maps.Copy(env, rules.Set)
	var notes []advice.Remark
	for i, entry := range overrides {
		name, value, ok := strings.Cut(entry, "=")
		switch {
		case !ok || name == "" || strings.ContainsRune(entry, 0):
			return env, nil, fmt.Errorf("entry %d of Env is not NAME=VALUE, or holds a NUL byte", i)
		case envrule.Dangerous(name):
			notes = append(notes, advice.Remark{Layer: plan.Privilege, Topic: advice.VariableDropped, Text: name + " was dropped from the environment: it steers a loader or a runtime, so only a policy file or the Runner's policy may set it"})
		default:
			env[name] = value
		}
	}
	return env, notes, nil
}

// pass sets those of the host's variables that it has.
func (e environment) pass(names []string) {
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			e[name] = value
		}
	}
}

// takeFromImage sets an image's variables. Those that steer a loader are among them, since its programs may need them.
func (e environment) takeFromImage(facts *plan.Facts) {
	e["PATH"] = imagePath
	if facts.Image.AsRoot {
		e.set("USER=root", "LOGNAME=root")
	}
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	if strings.Contains(locale, "utf") {
		e["LANG"] = "C.UTF-8"
	}
	e.set(facts.Image.Env...)
	e.pass(strings.Fields(placeless))
	delete(e, "PWD")
	if facts.KeptHome.Name != "" {
		delete(e, "HOME")
	}
}

// hostPath gives the host's PATH without its relative entries, so that a guest finds the same tools.
func hostPath() string {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	if len(dirs) == 0 {
		return systemPath
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}

// accommodate adds what the tools named in args need to behave as they do outside.
func (e environment) accommodate(args []string, memory policy.Size, shape *plan.Shape) {
	tight := memory != policy.Unlimited && memory < policy.Roomy().Limits.Memory
	for _, arg := range args[:min(len(args), 8)] {
		for word := range strings.FieldsSeq(arg[:min(len(arg), 4096)]) {
			switch filepath.Base(word) {
			case "npm", "npx": // with a fresh home it would look for an update on every run
				e.fill("npm_config_update_notifier=false")
				fallthrough
			case "node":
				if tight && shape.MemoryLimit == plan.Invisible {
					e.fill(fmt.Sprintf("NODE_OPTIONS=--max-old-space-size=%d", max(int64(memory/policy.MiB)/2, 16)))
				}
			case "java", "javac", "jshell", "mvn", "mvnw", "gradle", "gradlew", "kotlin", "kotlinc", "sbt", "scala":
				var options []string // Java says on stderr that it took these up, so the roomy default goes without
				if tight && shape.MemoryLimit != plan.InCgroup2 {
					options = append(options, fmt.Sprintf("-XX:MaxRAM=%d", int64(memory)))
				}
				if shape.Home == "" { // it reads neither variable, and the guest has no root of its own
					options = append(options, `-Djava.io.tmpdir="`+e["TMPDIR"]+`"`, `-Duser.home="`+e["HOME"]+`"`)
				}
				if options != nil {
					e.fill("JAVA_TOOL_OPTIONS=" + strings.Join(options, " "))
				}
			}
		}
	}
}

// fill sets the variables of list that are not set yet.
func (e environment) fill(list ...string) {
	for _, entry := range list {
		name, value, _ := strings.Cut(entry, "=")
		if _, set := e[name]; !set {
			e[name] = value
		}
	}
}

func (e environment) set(list ...string) {
	for _, entry := range list {
		name, value, _ := strings.Cut(entry, "=")
		e[name] = value
	}
}

func (e environment) list() (list []string) {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}
