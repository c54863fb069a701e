package testenv

import (
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// StartedWarm reports whether a sandbox's process was there before its command was asked for. run must run
// a shell script that begins with prelude, and give its standard error, of which the rest is returned.
func StartedWarm(run func(prelude string) (stderr string)) (rest string, warm bool) {
	var asked unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &asked)
	line, rest, _ := strings.Cut(run(`read -r stat </proc/self/stat; echo "$stat" >&2; `), "\n")
	stat, ok := procfs.ParseStat(line)
	return rest, ok && err == nil && stat.Started < asked.Nano()/int64(10*time.Millisecond)
}
