package procfs

import (
	"os"
	"strings"
)

// MountPoints gives the names at which this process has something mounted.
func MountPoints() []string {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	return MountPointsIn(string(table))
}

// MountPointsIn is [MountPoints] for the text of any process's mountinfo.
func MountPointsIn(table string) (names []string) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(table) {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 {
			names = append(names, unescape.Replace(fields[4]))
		}
	}
	return names
}
