//go:build unix

package parity

import (
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/script"
)

// Node has an answer for each of these, so the scripts in testdata can't hold them.
func TestWhatIntlLacksThrows(t *testing.T) {
	runner := newRunner(t)
	for source, want := range map[string]string{
		`(1).toLocaleString("de-CH")`:                       `the locale "de-CH"; use one of en-US`,
		`new Intl.ListFormat(["ru", "en"])`:                 `the locale "ru"`,
		`new Intl.NumberFormat("en-u-nu-arab")`:             `the numbering system "arab"`,
		`new Intl.NumberFormat("en").formatRange(1, 2)`:     "formatRange",
		`new Intl.Collator("zh", { collation: "stroke" })`:  `the collation "stroke"`,
		`"王".localeCompare("李", "zh")`:                      "the place of U+738B",
		`"I".toLocaleLowerCase("tr")`:                       `the rules of case for "tr"`,
		`new Intl.PluralRules(["br", "en"])`:                `the plural rules of "br"`,
		`new Intl.Segmenter("en", { granularity: "word" })`: `granularity "word"`,
	} {
		s := script.Script{Source: `try { ` + source + ` } catch (error) { return String(error) }`}
		got, _, err := script.Eval[string](t.Context(), runner, s)
		if err != nil || !strings.HasPrefix(got, "RangeError: the embedded runtime lacks") || !strings.Contains(got, want) {
			t.Errorf("%s\ngives %q, %v; want a RangeError with %s", source, got, err, want)
		}
	}
}

func TestAHostsOwnLanguageBreaksNoScript(t *testing.T) {
	const source = `return (1234.5).toLocaleString() + " in " + new Intl.NumberFormat().resolvedOptions().locale`
	got, _, err := script.Eval[string](t.Context(), newRunner(t), script.Script{Source: source, Env: []string{"LC_ALL=ru_RU.UTF-8"}})
	if got != "1,234.5 in en-US" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAChineseHostSortsAsEnglishDoes(t *testing.T) {
	const source = `return "张三".localeCompare("李四") + " in " + new Intl.Collator().resolvedOptions().locale`
	got, _, err := script.Eval[string](t.Context(), newRunner(t), script.Script{Source: source, Env: []string{"LC_ALL=zh_CN.UTF-8"}})
	if got != "-1 in en-US" {
		t.Errorf("got %q, %v", got, err)
	}
}

// Node ignores some of these rules. Here Date and Intl both follow them.
func TestAHostsOwnZoneBreaksNoScript(t *testing.T) {
	const source = `new Intl.DateTimeFormat().resolvedOptions();
		return [new Date(0), new Date(1.72e12)].map((d) => d.getHours() + " " + d.toLocaleTimeString("sv", { timeStyle: "short" })).join()`
	runner := newRunner(t)
	for tz, want := range map[string]string{
		"GMT+2":                      "22 22:00,7 07:46",
		"CET-1CEST":                  "1 01:00,11 11:46",
		"CET-1CEST,M3.5.0,M10.5.0/3": "1 01:00,11 11:46",
		"<+0530>-5:30":               "5 05:30,15 15:16",
		"No/Where":                   "0 00:00,9 09:46",
		":/etc/localtime":            "", // the host's
	} {
		got, _, err := script.Eval[string](t.Context(), runner, script.Script{Source: source, Env: []string{"TZ=" + tz}})
		if err != nil || want != "" && got != want {
			t.Errorf("TZ=%s gives %q, %v; want %q", tz, got, err, want)
		}
	}
}
