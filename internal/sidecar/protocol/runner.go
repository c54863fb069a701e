package protocol

import (
	"encoding/json"

	"github.com/hutch-sandbox/hutch/policy"
)

// Open makes the process's one runner. It must be answered before any other request is sent.
const Open Method[OpenParams, Opened] = "open"

// OpenParams set up a runner.
type OpenParams struct {
	// Protocol is the version that the client speaks.
	Protocol int `json:"protocol"`
	PolicySource
	// Provide gives the last layer of each run's ceiling, in place of policy. If it fails, or its policy is not valid, the
	// run gets the strictest policy, and its report says so.
	Provide Func[Tenant, policy.Policy] `json:"provide,omitempty"`
	// Secrets gives the value of one of the policy's secrets, if the run does not bring it. Null means that there is none.
	Secrets Func[SecretQuestion, *string] `json:"secrets,omitempty"`
	// Pool is how many sandboxes are kept built ahead. Each is used once.
	Pool int `json:"pool,omitempty"`
	// Capacity bounds the sandboxes in use at once, and the runs that wait for one.
	Capacity *Capacity `json:"capacity,omitempty"`
}

// PolicySource makes a policy in three layers. A key of a later one replaces the same key of an earlier one.
type PolicySource struct {
	// Base is default, for short work under tight limits, or roomy, for builds and servers. Neither grants anything.
	Base string `json:"base,omitempty" enum:"default,roomy"`
	// PolicyFile is a policy in YAML or JSON.
	PolicyFile string `json:"policyFile,omitempty"`
	// PolicyVars are the values of that file's templates.
	PolicyVars map[string]any `json:"policyVars,omitempty"`
	// Policy is the ceiling: a run may narrow it, and can never widen it.
	Policy json.RawMessage `json:"policy,omitempty" as:"Policy"`
}

// Capacity bounds a runner. Further runs fail with the code overloaded.
type Capacity struct {
	Live   int `json:"live"`
	Queued int `json:"queued"`
}

// Opened says who answers.
type Opened struct {
	Protocol int `json:"protocol"`
	// Version is the binary's release.
	Version string `json:"version"`
}

// Tenant says whom something is for.
type Tenant struct {
	// Tenant is passed to the functions that give policies and secrets.
	Tenant string `json:"tenant,omitempty"`
}

// SecretQuestion asks for a secret's value.
type SecretQuestion struct {
	Name string `json:"name"`
	Tenant
}

// LoadPolicy reads and checks a policy, for use as a ceiling.
const LoadPolicy Method[PolicySource, policy.Policy] = "policy.load"
