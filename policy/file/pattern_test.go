//go:build unix

package file

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestPatterns(t *testing.T) {
	home := project(t)
	dir, escaped := home+"/[id]", home+"/[[]id]"
	testenv.Check(t, os.MkdirAll(dir+"/a*b", 0o700), os.Mkdir(dir+"/c[d", 0o700))
	t.Chdir(home)
	values := map[string]any{"star": "*", "list": []string{"x"}, "up": "../.."}
	load := func(entry string) (policy.Policy, error) {
		return Parse([]byte("files:\n  home: kept/{{ star }}\n  hide:\n  - "+entry), dir+"/p.yaml", policy.Policy{}, values)
	}
	for entry, want := range map[string]string{
		`"*.pem"`: "*.pem", `"**/.env*"`: "**/.env*", `"~$*"`: "~$*", `"*.d/"`: "*.d/", `"*{{ '{{' }}"`: "*{{",
		"config/*.key": escaped + "/config/*.key", "./*.pem": escaped + "/*.pem", "./data/*": escaped + "/data/*",
		"../x/**": home + "/x/**", "~/.aws/*": home + "/.aws/*", "/srv/*/key": "/srv/*/key",
		"a*b": dir + "/a*b", "c[d": dir + "/c[d",
		"/srv/{{ star }}/*": "/srv/[*]/*", `"*.{{ list[0] }}{{ '}}' }}{{ star }}"`: "*.x}}[*]",
	} {
		p, err := load(entry)
		if err != nil || !slices.Equal(p.Files.Hide, []string{want}) || p.Files.Home != dir+"/kept/*" {
			t.Errorf("%s: got %+v, %v; want %s", entry, p.Files, err, want)
		}
		checkRoundTrip(t, p)
	}
	for entry, want := range map[string]string{
		".env": "no such file", `"{{ star }}.pem"`: "no such file", `"!*.pem"`: "negated", `"!a"`: "negated", "a[b": "must be closed",
		`config\*.key`: "separate directories with /", "data/*.key": `write "**/data/*.key"`, "~/data/{{ up }}/*": "not beneath",
		"*.pem": "put quotes", "**/.env*": "put quotes", "*_rsa": "put quotes", "*secret*": "put quotes", "[a-z]*.key": "put quotes",
	} {
		if _, err := load(entry); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ":4: ") {
			t.Errorf("%s: got %v, want %s on line 4", entry, err, want)
		}
	}
	if exists(dir + "/kept") {
		t.Error("loading made the kept home")
	}
}
