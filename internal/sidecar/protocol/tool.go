package protocol

import (
	"encoding/json"

	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/policy"
)

// Effect is how much a call may change.
type Effect string

// The effects, from least to most.
const (
	Read        Effect = "read"
	Write       Effect = "write"
	Destructive Effect = "destructive"
)

// ToolList is the client's own tools, and those that the sidecar holds.
type ToolList struct {
	Tools []Tool `json:"tools,omitempty"`
	// Toolsets are connections to MCP servers, and browsers.
	Toolsets []Handle `json:"toolsets,omitempty"`
}

// Toolbox is the tools of a run, and the rules for calling them.
type Toolbox struct {
	ToolList
	// Ceiling is the most that a call may do. Without it every effect is allowed.
	Ceiling Effect `json:"ceiling,omitempty"`
	// Authorize is asked before each call that has passed the other checks. If it fails, the call is refused with its message.
	Authorize Func[Authorization, Verdict] `json:"authorize,omitempty"`
	// Trace is told of each call as it ends, refused ones too.
	Trace Listener[result.Call] `json:"trace,omitempty"`
	// Image gets the pictures that tools attach.
	Image  Listener[Image] `json:"image,omitempty"`
	Budget Budget          `json:"budget,omitzero"`
	// AllowEval leaves a script in code mode its eval and Function, or in Python eval, exec and compile.
	AllowEval bool `json:"allowEval,omitempty"`
}

// Tool is a function of the client's that a script may call, as await namespace.name(args).
type Tool struct {
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Input is a JSON Schema, against which arguments are validated before the tool is called.
	Input json.RawMessage `json:"input,omitempty"`
	// Output is a JSON Schema, for the declarations.
	Output json.RawMessage `json:"output,omitempty"`
	// ChecksInput says that the tool checks its arguments itself, so parts of input that hutch cannot enforce are no error.
	ChecksInput bool `json:"checksInput,omitempty"`
	// Effect is the most that a call does. Without it the tool counts as destructive.
	Effect Effect `json:"effect,omitempty"`
	// Classify tells calls apart by their validated arguments. If it fails, the call counts as destructive.
	Classify Func[Value, Classification] `json:"classify,omitempty"`
	// MaxCalls caps the calls of one run, by kind. The key "" is for all of them.
	MaxCalls map[string]int `json:"maxCalls,omitempty"`
	// Call does the work. Its failure is thrown in the script, with its code. A declaration needs none.
	Call Func[ToolCall, Value] `json:"call,omitempty"`
}

// Classification is the effect of one call, and a kind under which it is also counted.
type Classification struct {
	Effect Effect `json:"effect"`
	Kind   string `json:"kind,omitempty"`
}

// ToolCall is one call of a tool.
type ToolCall struct {
	// Run names the run to the methods that a tool may use.
	Run       Handle `json:"run"`
	Arguments Value  `json:"arguments"`
}

// Authorization is a call that waits to be authorized.
type Authorization struct {
	// Run names the run to the methods that an authorizer may use.
	Run Handle `json:"run"`
	// Seq is the call's number, as in the trace.
	Seq       int    `json:"seq"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Arguments are valid for the tool's schema.
	Arguments Value  `json:"arguments"`
	Effect    Effect `json:"effect"`
	Kind      string `json:"kind"`
	// Suspended says that an earlier run listed this very call as pending.
	Suspended bool `json:"suspended"`
	// Approved says that a decision has since approved it. It may still be refused, and suspend then lets it run.
	Approved bool `json:"approved"`
}

// Verdict is an authorizer's answer. Any other refuses the call.
type Verdict string

// The verdicts.
const (
	Allow   Verdict = "allow"
	Refuse  Verdict = "refuse"
	Suspend Verdict = "suspend" // a person must approve it; a run without a journal refuses it
)

// Image is a picture that a tool shows to whoever ran the script. It does not pass through the guest.
type Image struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

// Budget bounds one run that has tools. Outside code mode the policy has the limits on time, CPU, memory and the console.
type Budget struct {
	// Time is 60s by default, and no more than the policy allows.
	Time Duration `json:"time,omitempty"`
	// CPU is 60s by default, and no more than the policy allows.
	CPU Duration `json:"cpu,omitempty"`
	// Memory is 256MiB by default, and no more than the policy allows.
	Memory policy.Size `json:"memory,omitempty"`
	// Output is 4MiB by default, and no more than the policy allows.
	Output policy.Size `json:"output,omitempty"`
	// Calls is for all calls, refused ones too. One more kills the run. The default is 40.
	Calls int `json:"calls,omitempty"`
	// PerTool caps the calls of a tool ("browser.act") or of one kind ("browser.act:navigate").
	PerTool map[string]int `json:"perTool,omitempty"`
	// Concurrent is how many calls run at once. The default is 8.
	Concurrent int `json:"concurrent,omitempty"`
	// Arguments bounds the JSON of one call's arguments. The default is 32KiB.
	Arguments policy.Size `json:"arguments,omitempty"`
	// Result bounds the JSON of one call's result. The default is 16MiB.
	Result policy.Size `json:"result,omitempty"`
	// Sleep is the longest sleep that does not fail. The default is 10s.
	Sleep Duration `json:"sleep,omitempty"`
	// ConsoleLines is how many lines the console keeps. The default is 200.
	ConsoleLines int `json:"consoleLines,omitempty"`
	// LineLength is how many characters it keeps of each. The default is 2,000.
	LineLength int `json:"lineLength,omitempty"`
	// Images is how many pictures tools may attach. The default is 16.
	Images int `json:"images,omitempty"`
}

// Attach adds a picture to the run of a tool that is being called.
const Attach Method[AttachParams, None] = "tool.attach"

// AttachParams name a run and a picture.
type AttachParams struct {
	Run   Handle `json:"run"`
	Image Image  `json:"image"`
}

// StopClock keeps time from counting against a run's limit, until the handle is closed or the run ends.
const StopClock Method[StopClockParams, Held] = "tool.stopClock"

// StopClockParams name a run.
type StopClockParams struct {
	Run Handle `json:"run"`
}
