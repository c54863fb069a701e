// Package control declares the methods that act on a running machine as a whole: its network rules and its figures.
package control

import (
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// Network replaces a local machine's rules, and closes the connections that they no longer allow. The policy that the
// machine was made with is the ceiling: a rule beyond it is refused with status 403, and its Deny always holds.
// A rule that cannot be read is refused with 400, and a container answers 501.
const Network rpc.Method[Rules, rpc.None] = "/network"

// MaxRules bounds each list of [Rules].
const MaxRules = 1024

// Rules are spelt as in a policy. An empty Allow is no network.
type Rules struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

// Metrics gives a machine's recent figures, oldest first. The last is taken for the call.
const Metrics rpc.Method[rpc.None, []Sample] = "/metrics"

// Sample is a machine's use of resources at one time. Sizes are in bytes.
type Sample struct {
	Time     time.Time `json:"time"`
	CPUCount int       `json:"cpuCount"`
	// CPUPercent is the share of all those processors that was used since the sample before, from 0 to 100.
	CPUPercent  float64 `json:"cpuPercent"`
	MemoryUsed  int64   `json:"memoryUsed"`
	MemoryTotal int64   `json:"memoryTotal"`
	// DiskUsed and DiskTotal are those of scratch space, which holds the home.
	DiskUsed  int64 `json:"diskUsed"`
	DiskTotal int64 `json:"diskTotal"`
}
