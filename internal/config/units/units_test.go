package units

import (
	"strings"
	"testing"
	"time"
)

func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, cause := range bad {
		got, err := parse(text)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "write it like") {
			t.Errorf("%q = %v, %v; want an error with %q and the right form", text, got, err, cause)
		}
	}
}

func TestParseSize(t *testing.T) {
	checkParser(t, ParseSize, map[string]int64{
		"512M": 512 << 20, "512m": 512 << 20, "512Mi": 512 << 20, "512MiB": 512 << 20, "512mb": 512e6,
		"1.5 GB": 15e8, "1.5\u00a0G": 3 << 29, ".5k": 512, "0.1KiB": 102, " 17 ": 17, "2 Megabytes": 2e6,
		"9223372036854775807": 1<<63 - 1, "unlimited": -1, "None": -1, "OFF": -1,
	}, map[string]string{
		"": "empty", "0": "zero", "0.0001k": "zero", "-1": "negative", "1,5GB": "comma", "1.5": "whole",
		"9223372036854775808": "too large", "8388608T": "too large", "50%": "unknown", "MiB": "number", "1G2M": "unknown",
	})
}

func TestParseDuration(t *testing.T) {
	checkParser(t, ParseDuration, map[string]time.Duration{
		"90s": 90e9, "90": 90e9, "0.25": 250e6, "2m": 120e9, "2 minutes": 120e9, "1h30m": 5400e9, "1H 30M": 5400e9,
		"1.5h": 5400e9, "1d": 24 * time.Hour, "1 min 5 sec": 65e9, "5µs": 5e3, "off": -1,
	}, map[string]string{
		"0s": "zero", "-5s": "negative", "1:30": "colon", "1h30": "needs a unit", "3M": "months", "1 month": "unknown",
		"5s1m": "large to small", "1s!": "left over", "1,5s": "comma", "200000d": "too large", "106751d24h": "too large",
	})
}

func TestParseCount(t *testing.T) {
	checkParser(t, ParseCount, map[string]int{"256": 256, "256.0": 256, "010": 10, "unlimited": -1},
		map[string]string{"0": "zero", "-1": "negative", "1k": "digits", "1.5": "whole", "1,024": "comma", "4294967296": "too large"})
}

func TestFormat(t *testing.T) {
	got := strings.Join([]string{
		FormatSize(256 << 20), FormatSize(15e8), FormatSize(1025), FormatSize(0), FormatSize(-1),
		FormatDuration(90e9), FormatDuration(120e9), FormatDuration(15e8), FormatDuration(0), FormatCount(7), FormatCount(-1),
	}, " ")
	if want := "256MiB 1500MB 1025B 0B unlimited 90s 2m 1500ms 0s 7 unlimited"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzRoundTrip(f *testing.F) {
	for _, seed := range []string{"1.5 GB", "1h30m", "none", "12345", "0.999999999999999999999T"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := ParseSize(text); err == nil {
			if again, err := ParseSize(FormatSize(n)); again != n || err != nil {
				t.Errorf("size %d came back as %d, %v", n, again, err)
			}
		}
		if d, err := ParseDuration(text); err == nil {
			if again, err := ParseDuration(FormatDuration(d)); again != d || err != nil {
				t.Errorf("duration %d came back as %d, %v", d, again, err)
			}
		}
	})
}
