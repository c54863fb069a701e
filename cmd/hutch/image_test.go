package main

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/layer/registry"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestARunDoesNotInitialiseTheLibrariesForImages(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("hutch", "run", "--help")
	cmd.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	trace := testenv.Output(t, cmd)
	lines := regexp.MustCompile(`(?m)^init \S*(?:oras|opencontainers|layer/registry)\S* .* (\d+) allocs$`).FindAllStringSubmatch(trace, -1)
	allocations := 0
	for _, line := range lines {
		n, _ := strconv.Atoi(line[1])
		allocations += n
	}
	if strings.Contains(trace, "compress/zstd") || strings.Contains(trace, "snapref") {
		t.Error("zstd is initialised")
	}
	if len(lines) == 0 || allocations > 50 { // its regular expressions make 2,600
		t.Errorf("%d allocations in %q", allocations, lines)
	}
}

func TestPullBars(t *testing.T) {
	var screen strings.Builder
	bars := &pullBars{out: &screen, size: func() (int, int, error) { return 46, 24, nil }}
	bars.Update(registry.Progress{Layer: "sha256:aaaaaaaaaaaaaaaa", Done: 512, Total: 1024})
	bars.Update(registry.Progress{Layer: "sha256:bbbbbbbbbbbbbbbb", Total: 2048})
	screen.Reset()
	bars.Update(registry.Progress{Layer: "sha256:bbbbbbbbbbbbbbbb", Done: 2048, Total: 2048})
	want := "\r\x1b[2A\x1b[J" +
		"bbbbbbbbbbbb [==========]  2.0 KiB / 2.0 KiB\r\n" +
		"aaaaaaaaaaaa [=====     ]    512 B / 1.0 KiB\r\n"
	if screen.String() != want || bars.lines != 1 {
		t.Errorf("got %q, want %q", screen.String(), want)
	}
	for width := 1; width < 100; width++ {
		if line := pullBar(registry.Progress{Layer: "sha256:aaaaaaaaaaaaaaaa", Done: 1 << 49, Total: 1 << 50}, width); len(line)-len("\r\n") >= width {
			t.Errorf("%q wraps at %d", line, width)
		}
	}
}
