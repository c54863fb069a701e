package units

import (
	"fmt"
	"strings"
)

// ParseSize reads a number of bytes. 512M, 512Mi and 512MiB are binary, as in Docker; 512MB is
// decimal; a bare number is bytes. Case does not matter, and a part of a byte is rounded down.
func ParseSize(s string) (int64, error) {
	return parse(s, "size", "512MiB or 1.5GB", func(s string) (int64, error) {
		d, name, err := cutDecimal(s)
		if err != nil {
			return 0, err
		}
		size := sizeUnit(strings.ToLower(name))
		switch {
		case size == 0:
			return 0, fmt.Errorf("the unit %.20q is unknown", name)
		case size == 1 && d.fraction != 0:
			return 0, fmt.Errorf("%w of bytes", errFraction)
		}
		return d.times(size)
	})
}

// sizeUnit returns 0 for a name that it does not know.
func sizeUnit(name string) int64 {
	switch name {
	case "", "b", "byte", "bytes":
		return 1
	}
	binary, decimal := int64(1), int64(1)
	for _, prefix := range [...][2]string{{"kilo", "kibi"}, {"mega", "mebi"}, {"giga", "gibi"}, {"tera", "tebi"}} {
		binary, decimal = binary*1024, decimal*1000
		switch letter := prefix[0][:1]; name {
		case letter, letter + "i", letter + "ib", prefix[1] + "byte", prefix[1] + "bytes":
			return binary
		case letter + "b", prefix[0] + "byte", prefix[0] + "bytes":
			return decimal
		}
	}
	return 0
}

// FormatSize prints n exactly, in the largest unit that divides it: 256MiB, 1500MB, 17B.
func FormatSize(n int64) string {
	if n == 0 {
		return "0B"
	}
	return format(n, []unit{
		{"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9},
		{"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3}, {"B", 1},
	})
}
