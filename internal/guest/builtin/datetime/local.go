package datetime

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"time"
)

const localFile = "/etc/localtime"

var local struct {
	once sync.Once
	zone *zone
	err  error
}

// defaultZone gives the zone that TZ names, or else the system's.
func defaultZone() (*zone, error) {
	local.once.Do(func() {
		if tz, ok := os.LookupEnv("TZ"); ok {
			local.zone, local.err = zoneOfVariable(tz)
		} else {
			local.zone = systemZone()
		}
	})
	return local.zone, local.err
}

func zoneOfVariable(tz string) (*zone, error) {
	name := strings.TrimPrefix(tz, ":")
	switch name {
	case "", "UTC0":
		return findZone("UTC")
	case localFile:
		return systemZone(), nil
	}
	z, err := findZone(nameInPath(name))
	if err != nil {
		return nil, lacking("the time zone %.100q, which TZ makes the default: it takes names such as Europe/Paris", tz)
	}
	return z, nil
}

// nameInPath gives Europe/Paris for /usr/share/zoneinfo/Europe/Paris, and leaves a name as it is.
func nameInPath(path string) string {
	if _, name, ok := strings.Cut(path, "zoneinfo/"); ok && name != "" {
		return strings.TrimPrefix(name, "posix/")
	}
	return path
}

// systemZone has no name if nothing tells one, as on Windows. Its offsets are right all the same.
func systemZone() *zone {
	if target, err := os.Readlink(localFile); err == nil {
		if z, err := findZone(nameInPath(target)); err == nil {
			return z
		}
	}
	name, offset := time.Now().Zone()
	if _, end := time.Now().ZoneBounds(); offset == 0 && end.IsZero() && name != "GMT" {
		return &zone{name: "UTC", rules: time.UTC}
	}
	if z := zoneOfCopy(); z != nil {
		return z
	}
	return &zone{rules: time.Local}
}

// zoneOfCopy finds the zone whose file /etc/localtime is a copy of, as it is when it's mounted into a sandbox.
func zoneOfCopy() *zone {
	rules, err := os.ReadFile(localFile)
	if err != nil {
		return nil
	}
	var names []string
	if stated, err := os.ReadFile("/etc/timezone"); err == nil {
		names = strings.Fields(string(stated))
	}
	for name := range loadTable("zones").rows("zones") {
		names = append(names, name)
	}
	for _, name := range names {
		if file, err := os.ReadFile("/usr/share/zoneinfo/" + name); err == nil && bytes.Equal(file, rules) {
			z, _ := findZone(name)
			return z
		}
	}
	return nil
}
