package sidecar

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/result"
)

func TestAResultIsCutToFit(t *testing.T) {
	const limit = 4000
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		res := result.Blank()
		res.OK, res.Value = true, json.RawMessage("42")
		scripted := random.IntN(2) == 0
		for range random.IntN(20) {
			text := strings.Repeat([]string{"a", "\x00", "\xff", "é", "\"", "\u2028", "\t"}[random.IntN(7)], random.IntN(200)) + "\n"
			name, stream := "stdout", &res.Stdout
			if random.IntN(4) == 0 {
				name, stream = "stderr", &res.Stderr
			}
			*stream += text
			if scripted {
				res.Console = append(res.Console, result.ConsoleLine{Stream: name, Text: text})
			}
		}
		stdout, stderr := res.Stdout, res.Stderr
		whole, _ := json.Marshal(res)
		fit(res, limit)
		cut, _ := json.Marshal(res)
		console := map[string]string{}
		for _, line := range res.Console {
			console[line.Stream] += line.Text
		}
		switch {
		case len(cut) > limit, res.OutputTruncated && len(cut) < limit*3/4, res.OutputTruncated && len(whole) < limit-30:
			t.Fatalf("%d bytes were cut to %d", len(whole), len(cut))
		case res.OutputTruncated != (len(cut) < len(whole)), !res.OK, string(res.Value) != "42":
			t.Fatalf("got %s", cut)
		case !strings.HasPrefix(stdout, res.Stdout), !strings.HasPrefix(stderr, res.Stderr), stderr != "" && res.Stderr == "":
			t.Fatalf("%s became %s", whole, cut)
		case scripted && (console["stdout"] != res.Stdout || console["stderr"] != res.Stderr):
			t.Fatalf("the console differs from the streams: %s", cut)
		}
	}
}

func TestAValueThatCannotFitIsAnOutputLimit(t *testing.T) {
	res := result.Blank()
	res.OK, res.Stdout, res.Value = true, "kept", json.RawMessage(strings.Repeat("1", 5000))
	fit(res, 4000)
	if res.OK || res.Error.Code != result.OutputLimit || res.Value != nil || res.Stdout != "kept" {
		t.Errorf("got %+v", res)
	}
}
