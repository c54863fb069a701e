package protocol

import (
	"encoding/json"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
)

// LoadPlugin loads a plugin, and answers once its hooks are known. Closing the handle unloads it.
const LoadPlugin Method[PluginParams, PluginLoaded] = "plugin.load"

// PluginAPI is what a plugin may call.
type PluginAPI struct {
	API []APIMethod `json:"api,omitempty"`
	// Resources adds the methods that read, hash and unpack the files of the folder that each call names.
	Resources bool `json:"resources,omitempty"`
}

// PluginParams describe a plugin and its host.
type PluginParams struct {
	// Dir is the plugin's folder.
	Dir string `json:"dir"`
	PluginAPI
	// Tenant is whom it is loaded for. Each tenant has its own vault.
	Tenant string `json:"tenant,omitempty"`
	// Grant is asked about each capability that the manifest declares, at each load. Only true grants it. Without
	// this, all that is declared is granted.
	Grant  Func[Text, bool] `json:"grant,omitempty"`
	Limits PluginLimits     `json:"limits,omitzero"`
	// Vault keeps what the host downloads for the plugin.
	Vault *Vault `json:"vault,omitempty"`
	// Runtimes lists those that the manifest may choose. Without it all may be, executable too.
	Runtimes []string `json:"runtimes,omitzero"`
	// ManifestFields names the fields that the application adds to manifest.json.
	ManifestFields []string `json:"manifestFields,omitempty"`
	// Lazy lets the process go once its hooks are known. The first call starts another.
	Lazy bool `json:"lazy,omitempty"`
	// Watch reloads the plugin whenever its files change. It is for development.
	Watch bool `json:"watch,omitempty"`
	// AllowDowngrades lets it run where the system cannot enforce its whole sandbox. The policy must degrade too.
	AllowDowngrades bool `json:"allowDowngrades,omitempty"`
	// OnEvent is told of each change in the plugin's life.
	OnEvent Listener[PluginEvent] `json:"onEvent,omitempty"`
	// OnLog gets what the plugin logs and prints, which otherwise goes to the standard error.
	OnLog Listener[PluginLog] `json:"onLog,omitempty"`
}

// APIMethod is a function that a plugin calls as await api.name(...args).
type APIMethod struct {
	Name string `json:"name"`
	// Capability is what the manifest must declare, and the application grant.
	Capability string `json:"capability,omitempty"`
	// Description is for the declarations.
	Description string `json:"description,omitempty"`
	// Params, if given, are all the arguments that it takes. They are checked before it is called.
	Params []APIParam `json:"params,omitzero"`
	// ChecksInput says that the method checks its arguments itself, so parts of their schemas that hutch cannot
	// enforce are no error.
	ChecksInput bool `json:"checksInput,omitempty"`
	// Result is a JSON Schema, for the declarations.
	Result json.RawMessage `json:"result,omitempty"`
	// Call does the work. Without it, each call of a hook must bring its own.
	Call Func[APICall, Value] `json:"call,omitempty"`
}

// APIParam is one argument of a method.
type APIParam struct {
	Name string `json:"name"`
	// Schema is a JSON Schema.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Optional lets it be left out, or be null, which is what undefined becomes.
	Optional bool `json:"optional,omitempty"`
}

// APICall is one call of a method. All but its arguments is the host's own record.
type APICall struct {
	Arguments []Value `json:"arguments"`
	// Plugin is the id in the manifest.
	Plugin string `json:"plugin"`
	Tenant string `json:"tenant"`
	Hook   string `json:"hook"`
}

// PluginLimits are what a plugin is held to, in place of the policy's limits.
type PluginLimits struct {
	// Load is how long it may take to start. The default is 30s.
	Load Duration `json:"load,omitempty"`
	// Watchdog is how long a call may go without an API call or a log. The default is 60s.
	Watchdog Duration `json:"watchdog,omitempty"`
	// Call is how long a call may take in all. The default is 30m.
	Call Duration `json:"call,omitempty"`
	// Logs is how many lines one call may log. The default is 1,000.
	Logs int `json:"logs,omitempty"`
	// APICalls is how many API calls one call may make. The default is 100,000.
	APICalls int `json:"apiCalls,omitempty"`
	// Result is the largest value of a hook, as JSON. The default is 256MiB.
	Result policy.Size `json:"result,omitempty"`
	// Memory is for the whole process. The default is 512MiB.
	Memory policy.Size `json:"memory,omitempty"`
	// Idle is how long a process with no call is kept. The default is for ever.
	Idle Duration `json:"idle,omitempty"`
	// Crashes within crashWindow degrade the plugin for that long. The default is 3.
	Crashes int `json:"crashes,omitempty"`
	// CrashWindow is 60s by default.
	CrashWindow Duration `json:"crashWindow,omitempty"`
}

// Vault keeps the files that the host has fetched for plugins with the download capability.
type Vault struct {
	// Dir holds a folder for each plugin.
	Dir string `json:"dir"`
	// Consent is asked before each fetch, and may wait for a person. Only true allows it.
	Consent Func[Download, bool] `json:"consent,omitempty"`
	// ConsentTime is how long that may take before it counts as a no. The default is 120s.
	ConsentTime Duration `json:"consentTime,omitempty"`
	// Allow has network rules, as in a policy. Without it any public address is allowed.
	Allow []string `json:"allow,omitzero"`
	Deny  []string `json:"deny,omitempty"`
	// FileSize is the most in one asset. The default is 200MiB.
	FileSize policy.Size `json:"fileSize,omitempty"`
	// TotalSize is the most in one plugin's vault. The default is 1GiB.
	TotalSize policy.Size `json:"totalSize,omitempty"`
}

// Download is what a plugin asks consent for. All of it but the tenant is the plugin's own text.
type Download struct {
	Plugin string `json:"plugin"`
	URL    string `json:"url"`
	Dest   string `json:"dest"`
	SHA256 string `json:"sha256"`
	Reason string `json:"reason"`
	Tenant string `json:"tenant"`
}

// PluginEvent is a change in a plugin's life.
type PluginEvent struct {
	Plugin string `json:"plugin"`
	Tenant string `json:"tenant"`
	Kind   string `json:"kind" enum:"loaded,reloaded,reload_failed,started,retired,stopped,crashed,degraded,unloaded"`
	// Error is there for a crash, a degradation and a failed reload.
	Error *PluginFailure `json:"error,omitempty"`
}

// PluginFailure is why something of a plugin's failed. It may hold text of the plugin's choosing.
type PluginFailure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Stack   string `json:"stack,omitempty"`
}

// PluginLog is a line that a plugin logged or printed, in its own words.
type PluginLog struct {
	Plugin string `json:"plugin"`
	Tenant string `json:"tenant"`
	// Hook is empty for a line that was printed, and for a warning of the host's, such as that logs were dropped.
	Hook   string `json:"hook"`
	Level  string `json:"level" enum:"info,warn,error"`
	Text   string `json:"text"`
	Fields Value  `json:"fields,omitempty"`
}

// PluginLoaded is a plugin that has been loaded.
type PluginLoaded struct {
	Held
	Status PluginStatus `json:"status"`
}

// PluginStatus is a plugin at one moment.
type PluginStatus struct {
	State    string          `json:"state" enum:"idle,starting,running,degraded,unloaded"`
	Manifest plugin.Manifest `json:"manifest"`
	Hooks    []string        `json:"hooks"`
	// Granted has the capabilities in force.
	Granted []string `json:"granted"`
	// Calls is how many are in flight.
	Calls      int                `json:"calls"`
	Downgrades []result.Downgrade `json:"downgrades"`
	// Crashes is how many there were within the window.
	Crashes       int            `json:"crashes"`
	LastCrash     *PluginFailure `json:"lastCrash,omitempty"`
	DegradedUntil time.Time      `json:"degradedUntil,omitzero"`
}

// CallPlugin calls a hook, and gives its value. A failure is an error with one of the plugins' codes.
const CallPlugin Method[PluginCallParams, Value] = "plugin.call"

// PluginCallParams describe one call of a hook.
type PluginCallParams struct {
	Held
	Hook  string `json:"hook"`
	Input Value  `json:"input,omitempty"`
	// Context is the hook's api.context.
	Context Value `json:"context,omitempty"`
	// API has this call's own functions, for methods that were declared at the load.
	API map[string]Func[APICall, Value] `json:"api,omitempty"`
	// Resource is the folder that this call may read, if the plugin was loaded with resources.
	Resource string `json:"resource,omitempty"`
}

// PluginState describes a plugin now.
const PluginState Method[Held, PluginStatus] = "plugin.status"

// ReloadPlugin loads what is in the plugin's folder now. If that fails, the old version stays.
const ReloadPlugin Method[Held, PluginStatus] = "plugin.reload"

// StopPlugin kills a plugin's processes and forgets its crashes. The next call starts it again.
const StopPlugin Method[Held, None] = "plugin.stop"

// ReadManifest reads and checks a plugin's manifest, and runs nothing.
const ReadManifest Method[ManifestParams, plugin.Manifest] = "plugin.manifest"

// ManifestParams name a plugin's folder.
type ManifestParams struct {
	Dir string `json:"dir"`
	// ManifestFields names the fields that the application adds to manifest.json.
	ManifestFields []string `json:"manifestFields,omitempty"`
}

// DeclareAPI gives a TypeScript declaration file for the authors of plugins.
const DeclareAPI Method[PluginAPI, Text] = "plugin.declarations"
