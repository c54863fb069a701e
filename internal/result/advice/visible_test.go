package advice_test

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

func TestVisible(t *testing.T) {
	for text, want := range map[string]string{
		"größe 日本 😀\nok":                "größe 日本 😀\nok",
		"a\x1b[8m\r\u009b\x7f":          `a\u001b[8m\u000d\u009b\u007f`,
		"\u202egpj.exe\u200b\u00a0":     `\u202egpj.exe\u200b\u00a0`,
		"x\U000e0041\ufe0f\u3164\u2028": `x\udb40\udc41\ufe0f\u3164\u2028`,
	} {
		if got := advice.Visible(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
