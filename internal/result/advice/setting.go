package advice

import (
	"cmp"
	"fmt"
	"strings"
)

// Setting is something that a caller chooses, under each of its names.
type Setting struct {
	Key    string // in a policy, or the field of a Go struct
	Flag   string // or "", if the CLI has none
	Option string // in the SDKs, unless that is Key
	Value  string // that is advised, or ""
}

// The settings of a policy.
var (
	Time      = Setting{Key: "limits.time", Flag: "--time"}
	CPU       = Setting{Key: "limits.cpu", Flag: "--cpu"}
	Memory    = Setting{Key: "limits.memory", Flag: "--memory"}
	Processes = Setting{Key: "limits.processes", Flag: "--processes"}
	Output    = Setting{Key: "limits.output", Flag: "--output"}
	Scratch   = Setting{Key: "limits.scratch", Flag: "--scratch"}
	Read      = Setting{Key: "files.read", Flag: "--read"}
	Write     = Setting{Key: "files.write", Flag: "--write"}
	Hide      = Setting{Key: "files.hide", Flag: "--hide"}
	Home      = Setting{Key: "files.home", Flag: "--home"}
	Grant     = Setting{Key: "files.read or files.write", Flag: "--read or --write"}
	Degrade   = Setting{Key: "onUnavailable: degrade", Flag: "--degrade (onUnavailable: degrade)"}
)

// Capacity is how many sandboxes a Runner may have.
var Capacity = Setting{Key: "WithCapacity", Option: "capacity"}

// The settings of a sandbox's layers.
var (
	Draft     = Setting{Key: "Draft", Flag: "--draft", Option: "draft"}
	DraftSize = Setting{Key: "DraftSize", Flag: "--draft-size", Option: "draftSize"}
	Image     = Setting{Key: "Image", Flag: "--image", Option: "image"}
	AsRoot    = Setting{Key: "AsRoot", Flag: "--as-root", Option: "asRoot"}
)

// The settings of a script, and of its code mode.
var (
	Language = Setting{Key: "Language", Flag: "--language", Option: "language"}
	Runtime  = Setting{Key: "Runtime", Flag: "--runtime", Option: "runtime"}
	Packages = Setting{Key: "Packages", Flag: "--packages", Option: "packages"}
	Modules  = Setting{Key: "Modules", Flag: "--module", Option: "modules"}
	Globals  = Setting{Key: "Globals", Flag: "--globals", Option: "globals"}
	Effect   = Setting{Key: "CodeMode.Ceiling", Flag: "--effect", Option: "ceiling"}
	Ask      = Setting{Key: "CodeMode.Authorize", Flag: "--ask", Option: "authorize"}

	ChecksInput = Setting{Key: "ChecksInput", Option: "checksInput"}
)

// The settings of code mode's budget, apart from those that the policy has too, and of its MCP server.
var (
	Calls        = Setting{Key: "Budget.Calls", Flag: "--max-calls", Option: "budget.calls"}
	PerTool      = Setting{Key: "Budget.PerTool", Flag: "--max-tool-calls", Option: "budget.perTool"}
	Concurrent   = Setting{Key: "Budget.Concurrent", Flag: "--max-concurrent", Option: "budget.concurrent"}
	Arguments    = Setting{Key: "Budget.Arguments", Flag: "--max-arguments", Option: "budget.arguments"}
	Result       = Setting{Key: "Budget.Result", Flag: "--max-result", Option: "budget.result"}
	Sleep        = Setting{Key: "Budget.Sleep", Flag: "--max-sleep", Option: "budget.sleep"}
	ConsoleLines = Setting{Key: "Budget.ConsoleLines", Flag: "--max-console-lines", Option: "budget.consoleLines"}
	LineLength   = Setting{Key: "Budget.LineLength", Flag: "--max-line-length", Option: "budget.lineLength"}
	Images       = Setting{Key: "Budget.Images", Flag: "--max-images", Option: "budget.images"}
	Answer       = Setting{Key: "Service.MaxAnswer", Flag: "--max-answer"}
)

// The settings of a host of plugins.
var (
	PluginTime     = Setting{Key: "Limits.Call", Flag: "--time", Option: "limits.call"}
	PluginMemory   = Setting{Key: "Limits.Memory", Flag: "--memory", Option: "limits.memory"}
	PluginLoad     = Setting{Key: "Limits.Load", Option: "limits.load"}
	PluginWatchdog = Setting{Key: "Limits.Watchdog", Option: "limits.watchdog"}
	PluginAPICalls = Setting{Key: "Limits.APICalls", Option: "limits.apiCalls"}
	PluginResult   = Setting{Key: "Limits.Result", Option: "limits.result"}
	PluginRest     = Setting{Key: "Options.Lazy and Limits.Idle", Option: "lazy and limits.idle"}
	PluginDegrade  = Setting{Key: "Options.AllowDowngrades, on a Runner whose policy degrades", Flag: "--degrade", Option: "allowDowngrades, with a policy that degrades"}
	VaultRule      = Setting{Key: "a rule in its Vault.Allow", Flag: "--allow-net", Option: "a rule in its vault.allow"}
)

// The settings of a browser.
var (
	Origin   = Setting{Key: "Config.Origins", Flag: "--origin", Option: "origins"}
	Chromium = Setting{Key: "Config.Chromium", Flag: "--chromium", Option: "chromium"}
)

// byFlag is set in a program whose users type flags, and byOption in one whose users call an SDK.
var byFlag, byOption bool

// UseFlags has this program name each setting by its flag. Call it first thing in main.
func UseFlags() { byFlag = true }

// UseOptions has this program name each setting as the SDKs do. Call it first thing in main.
func UseOptions() { byOption = true }

// AcceptLess is the last cure for a machine that cannot enforce its policy.
var AcceptLess = Cure{"or accept less with {}", Degrade}

// AddFlag gives the cure of adding a flag for which Go has no setting. A Go caller is told no cure.
func AddFlag(flag string) Cure {
	if !byFlag {
		return Cure{}
	}
	return Do("add " + flag)
}

// Stream gives the words that advise passing output on as it is written. field is Stdout or Stderr.
func Stream(field string) string {
	if byFlag {
		return "stream it with hutch run, without --json"
	}
	if byOption {
		field = strings.ToLower(field)
	}
	return "stream it with " + field
}

// To gives s with a value.
func (s Setting) To(value any) Setting {
	s.Value = fmt.Sprint(value)
	return s
}

// String names the setting as this program's reader knows it.
func (s Setting) String() string {
	name, separator := s.Key, ": "
	if byFlag && s.Flag != "" {
		name, separator = s.Flag, " "
	} else if byOption {
		name = cmp.Or(s.Option, s.Key)
	}
	if s.Value == "" {
		return name
	}
	return name + separator + s.Value
}
