package e2b

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"runtime"
	"strconv"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/control"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
)

// envdVersion tells the SDKs which of their features to use.
const envdVersion = "0.6.13"

type identity struct {
	SandboxID   string `json:"sandboxID"`
	TemplateID  string `json:"templateID"`
	ClientID    string `json:"clientID"`
	EnvdVersion string `json:"envdVersion"`
}

func identify(box store.Sandbox) identity {
	return identity{box.ID, box.Template, "hutch", envdVersion}
}

// handle is what a client needs to use a sandbox.
type handle struct {
	identity
	Domain             string `json:"domain"`
	EnvdAccessToken    string `json:"envdAccessToken"`
	TrafficAccessToken string `json:"trafficAccessToken"`
}

func (c *call) handle(box store.Sandbox) handle {
	return handle{identify(box), c.domain.For(c.Request), box.AccessToken, box.TrafficToken}
}

// listed is a sandbox in a list.
type listed struct {
	identity
	State      string            `json:"state"`
	StartedAt  time.Time         `json:"startedAt"`
	EndAt      time.Time         `json:"endAt"`
	CPUCount   int               `json:"cpuCount"`
	MemoryMB   int64             `json:"memoryMB"`
	DiskSizeMB int64             `json:"diskSizeMB"`
	Metadata   map[string]string `json:"metadata,omitempty"`
}

func stateOf(box store.Sandbox) string {
	if box.Stopped() {
		return "paused"
	}
	return "running"
}

// show gives 0 for a size that has no limit.
func (c *call) show(box store.Sandbox) listed {
	spec, _, _ := c.sandboxes.Ceilings[c.tenant].Clamp(machine.Request{})
	megabytes := func(size policy.Size) int64 { return max(0, int64(size/policy.MiB)) }
	return listed{
		identity: identify(box), State: stateOf(box), StartedAt: box.Created, EndAt: box.Expires, Metadata: box.Settings.Metadata,
		CPUCount: cmp.Or(int(math.Ceil(spec.CPUs)), runtime.NumCPU()), MemoryMB: megabytes(spec.Policy.Limits.Memory), DiskSizeMB: megabytes(spec.Policy.Limits.Scratch),
	}
}

func (c *call) info() (any, error) {
	box, settings := c.sandbox, c.sandbox.Settings
	var asked egress
	_ = json.Unmarshal(settings.Network.Asked, &asked) // hutchd wrote it
	type lifecycle struct {
		OnTimeout  string `json:"onTimeout"`
		AutoResume bool   `json:"autoResume"`
	}
	onTimeout := "kill"
	if settings.OnTimeout != "" {
		onTimeout = "pause"
	}
	return struct {
		listed
		Domain          string    `json:"domain"`
		EnvdAccessToken string    `json:"envdAccessToken"`
		Internet        *bool     `json:"allowInternetAccess"`
		Network         network   `json:"network"`
		Lifecycle       lifecycle `json:"lifecycle"`
	}{
		c.show(box), c.domain.For(c.Request), box.AccessToken, asked.Internet,
		network{asked.destinations, settings.Previews.Public, settings.Previews.Host, settings.Previews.HTTPSPorts}, lifecycle{onTimeout, !settings.StaysPaused},
	}, nil
}

type metric struct {
	Timestamp     time.Time `json:"timestamp"`
	TimestampUnix int64     `json:"timestampUnix"`
	CPUCount      int       `json:"cpuCount"`
	CPUUsedPct    float64   `json:"cpuUsedPct"`
	MemUsed       int64     `json:"memUsed"`
	MemTotal      int64     `json:"memTotal"`
	MemCache      int64     `json:"memCache"` // which is not measured, and which clients insist on
	DiskUsed      int64     `json:"diskUsed"`
	DiskTotal     int64     `json:"diskTotal"`
}

// metrics resumes nothing. A sandbox that is stored has none.
func (c *call) metrics() (any, error) {
	start, end, out := int64(0), int64(math.MaxInt64), []metric{}
	for name, into := range map[string]*int64{"start": &start, "end": &end} {
		if text := c.URL.Query().Get(name); text != "" {
			seconds, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return nil, refuse(http.StatusBadRequest, "%s must be a time in Unix seconds", name)
			}
			*into = seconds
		}
	}
	if c.sandbox.State == store.Stored {
		return out, nil
	}
	agent, err := c.sandboxes.Agent(c.Context(), c.sandbox.Machine)
	if err != nil {
		return nil, err
	}
	samples, err := control.Metrics.Call(c.Context(), agent, rpc.None{})
	for _, s := range samples {
		if at := s.Time.Unix(); start <= at && at <= end {
			out = append(out, metric{s.Time.UTC(), at, s.CPUCount, s.CPUPercent, s.MemoryUsed, s.MemoryTotal, 0, s.DiskUsed, s.DiskTotal})
		}
	}
	return out, err
}

type snapshotInfo struct {
	SnapshotID string   `json:"snapshotID"`
	Names      []string `json:"names"`
}

func showSnapshot(s store.Snapshot) snapshotInfo { return snapshotInfo{s.Name, []string{s.Name}} }
