package entrypoint

import (
	"strings"
	"testing"
)

func TestAMarkerMustBeAtTheRootOfAMount(t *testing.T) {
	if err := checkMarker("/proc/version"); err != nil {
		t.Error(err)
	}
	for marker, want := range map[string]string{
		"/proc/missing":                "look for missing",
		"/proc/1/status":               "nothing is mounted",
		"/proc/self/root/proc/version": "open self",
	} {
		if err := checkMarker(marker); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", marker, err, want)
		}
	}
}
