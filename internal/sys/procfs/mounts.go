package procfs

import (
	"os"
	"strings"
)

// MountPoints gives the names at which this process has something mounted.
func MountPoints() (names []string) {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 {
			names = append(names, unescape.Replace(fields[4]))
		}
	}
	return names
}
