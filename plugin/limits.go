package plugin

import (
	"cmp"
	"errors"
	"reflect"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/jsonsize"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/policy"
)

// Limits are what the host holds a plugin to. A zero field takes its default, and none may be negative.
// They replace the limits of the Runner's policy: a plugin has no lifetime limit on time, CPU or output.
type Limits struct {
	// Load is how long a process may take to start and to load its plugin. The default is 30 s.
	Load time.Duration
	// Watchdog is how long a call may go without an API call or a log, and Call how long it may take in
	// all. Time inside an API method counts only for Call. Either kills the process. The defaults are 60 s
	// and 30 min.
	Watchdog, Call time.Duration

	// Logs is how many lines one call may log; further ones are dropped. The default is 1,000.
	Logs int
	// APICalls is how many API calls one call may make before it fails. The default is 100,000.
	APICalls int
	// Result is the largest value of a hook, as JSON. The default is 256 MiB, and the most is 1 GiB.
	Result policy.Size
	// Memory is for the whole process. The default is 512 MiB.
	Memory policy.Size

	// Idle is how long a process with no call is kept. The default is for ever.
	Idle time.Duration
	// Crashes within CrashWindow degrade a plugin for CrashWindow. The defaults are 3 and 60 s.
	Crashes     int
	CrashWindow time.Duration
}

// or fills the zero fields of l from base.
func (l Limits) or(base Limits) (Limits, error) {
	l = Limits{
		Load: cmp.Or(l.Load, base.Load), Watchdog: cmp.Or(l.Watchdog, base.Watchdog), Call: cmp.Or(l.Call, base.Call),
		Logs: cmp.Or(l.Logs, base.Logs), APICalls: cmp.Or(l.APICalls, base.APICalls),
		Result: cmp.Or(l.Result, base.Result), Memory: cmp.Or(l.Memory, base.Memory),
		Idle: cmp.Or(l.Idle, base.Idle), Crashes: cmp.Or(l.Crashes, base.Crashes), CrashWindow: cmp.Or(l.CrashWindow, base.CrashWindow),
	}
	if min(l.Load, l.Watchdog, l.Call, l.Idle, l.CrashWindow) < 0 || min(l.Logs, l.APICalls, l.Crashes) < 0 || min(l.Result, l.Memory) < 0 {
		return l, errors.New("a plugin's limit is negative; use 0 for its default")
	}
	if l.Result > policy.GiB {
		return l, errors.New("a plugin's limit on a result is at most 1GiB")
	}
	return l, nil
}

func defaultLimits() Limits {
	return Limits{
		Load: 30 * time.Second, Watchdog: time.Minute, Call: 30 * time.Minute, Logs: 1000, APICalls: 100_000,
		Result: 256 * policy.MiB, Memory: 512 * policy.MiB, Crashes: 3, CrashWindow: time.Minute,
	}
}

// message is the size of the largest message on the bridge, which inputs and API calls must fit too.
func (l Limits) message() int { return int(max(l.Result+policy.MiB, bridge.MaxMessage)) }

// overflows says whether value is sure not to fit a message. Otherwise the bridge finds out, by encoding it.
func (l Limits) overflows(value any) bool {
	return jsonsize.AtLeast(value, l.message(), reflect.TypeFor[Bytes]()) > l.message()
}
