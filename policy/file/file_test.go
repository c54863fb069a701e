package file

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

const sampleYAML = `---
$schema: policy.schema.json
onUnavailable: degrade
limits: {time: 90s, cpu: off, memory: 1.5 GB, processes: 64, output: 1e3}
files:
  read: [./data, ~, "~/data/{{ sub }}"]
	
  write:
    - ../project/out
  hide: [data/é]
network:
  allow: &hosts [api.example.com:443, "*.{{ domain }}"]
  deny:
env:
  pass: [CI]
  set:
    <<: {VERSION: 2, DEBUG: true}
    VERSION: 1.10
    TEXT: "{{ text }}"
secrets: [{name: TOKEN, hosts: *hosts}]
user: {uid: "1000"}
`

const sampleJSON = `// the same policy
{
	"onUnavailable": "degrade",
	"limits": {"time": 90, "cpu": "none", "memory": 1.5e9, "processes": "64", "output": "1kB",},
	"files": {"read": ["data", "~", "data\/\u00e9"], "write": ["out"], "hide": ["./data/é"]},
	"network": {"allow": ["api.example.com:443", "*.example.org"], "deny": []}, /* none */
	"env": {"pass": ["CI"], "set": {"VERSION": 1.10, "DEBUG": true, "TEXT": "{{ text }}"}},
	"secrets": [{"name": "TOKEN", "hosts": ["api.example.com:443", "*.example.org"]}],
	"user": {"uid": 1000},
}`

var vars = map[string]any{
	"sub": "é", "domain": "example.org", "text": "a\", b: [{{ sub }}]\r\n", "empty": "", "up": "../out", "home": "~",
	"two": "a.example, b.example", "big": strings.Repeat("a", 1<<20),
}

// project makes a directory that is also the home, but not the working directory.
func project(t testing.TB) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	dir := root + "/project"
	testenv.Check(t, err, os.MkdirAll(dir+"/data/é", 0o700), os.Mkdir(dir+"/out", 0o700))
	t.Setenv("HOME", dir)
	return dir
}

func base() policy.Policy {
	return policy.Policy{
		Limits:  policy.Limits{Time: time.Hour, Scratch: policy.GiB},
		Network: policy.Network{Allow: []string{"old.example"}, Deny: []string{"old.example"}},
		Env:     policy.Env{Set: map[string]string{"KEPT": "", "DEBUG": "old"}},
	}
}

func TestLoad(t *testing.T) {
	dir := project(t)
	hosts := []string{"api.example.com:443", "*.example.org"}
	want := policy.Policy{
		OnUnavailable: policy.Degrade,
		Limits:        policy.Limits{Time: 90 * time.Second, CPU: policy.Unlimited, Memory: 15e8, Processes: 64, Scratch: policy.GiB, Output: 1000},
		Files:         policy.Files{Read: []string{dir + "/data", dir, dir + "/data/é"}, Write: []string{dir + "/out"}, Hide: []string{dir + "/data/é"}},
		Network:       policy.Network{Allow: hosts, Deny: []string{}},
		Env:           policy.Env{Pass: []string{"CI"}, Set: map[string]string{"KEPT": "", "VERSION": "1.10", "DEBUG": "true", "TEXT": vars["text"].(string)}},
		Secrets:       []policy.Secret{{Name: "TOKEN", Hosts: hosts}},
		User:          policy.User{UID: 1000},
	}
	for name, text := range map[string]string{
		"p.yaml": sampleYAML, "p.json": sampleJSON, "json-with-no-extension": sampleJSON,
		"windows.yml": "\ufeff" + strings.ReplaceAll(sampleYAML, "\n", "\r\n") + "---\r\n",
	} {
		testenv.Check(t, os.WriteFile(dir+"/"+name, []byte(text), 0o600))
		b := base()
		got, err := Load(dir+"/"+name, b, vars)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v\n got %+v\nwant %+v", name, err, got, want)
		}
		if !reflect.DeepEqual(b, base()) {
			t.Errorf("%s: the base was changed", name)
		}
	}
	if _, err := Load(dir+"/nothing.yaml", base(), nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestParentOfALinkedDirectory(t *testing.T) {
	dir := project(t)
	link := t.TempDir() + "/link"
	testenv.Check(t, os.Symlink(dir+"/data", link))
	p, err := Parse([]byte("files: {read: [../out, é]}"), link+"/p.yaml", policy.Policy{}, nil)
	if want := []string{dir + "/out", link + "/é"}; err != nil || !reflect.DeepEqual(p.Files.Read, want) {
		t.Errorf("got %q, %v; want %q", p.Files.Read, err, want)
	}
}

func TestErrors(t *testing.T) {
	dir := project(t)
	bomb := "env:\n  set:\n    <<:\n    - &a0 {A: a}\n"
	for i := range 20 {
		bomb += fmt.Sprintf("    - &a%d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i+1, i)
	}
	for _, tc := range [][2]string{
		{"limits:\n  memroy: 1G", `:2: limits: unknown key "memroy"; did you mean "memory"?`},
		{"limits: {timeout: 1}", `did you mean "time"?`},
		{"limits: {open_files: 9}", `did you mean "openFiles"?`},
		{"\nmemory: 1G", `:2: the policy: unknown key "memory"; it belongs under limits`},
		{"files:\n  network: {}", "it belongs at the top level"},
		{"user: {}\n\nuser: {}", `:3: the policy: the key "user" is already on line 1`},
		{"{\"user\": {},\n\"user\": {}}", `:2: the policy: the key "user" is already on line 1`},
		{"{\"limits\": {\n\n\"time\": [1]}}", ":3: limits.time: expected an amount, or unlimited, found a list"},
		{"- a", ":1: the policy: expected a mapping"},
		{"files: {read: data}", "files.read: expected a list, as in [a, b], found text"},
		{"limits:\n  memory: 1,5G", `:2: limits.memory: "1,5G" is not a valid size`},
		{"limits:\n  memory: 512", ":2: limits.memory: 512B is out of range"},
		{"onUnavailable: warn", `:1: onUnavailable: "warn" is neither`},
		{"user: {uid: 0}", "never runs as root"},
		{"env: {set: {A: }}", "env.set.A: expected text in quotes, found no value"},
		{"env: {set: {A: !env B}}", "found the tag !env"},
		{"env: {set: {A=b: c}}", "a variable's name has"},
		{"env: {set: {A: '${{ secrets.A }}'}}", "under secrets"},
		{"secrets: [{name: A, hosts: [a.example], query: true}]", "a list of the hosts that get the secret there"},
		{"secrets:\n- name: A\n  hosts: [a.example]\n  json: [b.example]", ":4: secrets[0].json[0]: b.example is not among the hosts of A"},
		{"secrets:\n- name: A\n  hosts: [a.example]\n- name: B", ":4: secrets[1].hosts: name at least one"},
		{"files:\n  hide:\n  - data\n  - dta", `:4: files.hide[1]: "` + dir + `/dta": no such file`},
		{"files: {read: [$HOME/data]}", "variables are not expanded"},
		{"files: {read: [data/*]}", "patterns are not expanded"},
		{"files: {read: [data/e\u0301]}", "accents encoded differently"},
		{"files: {read: [~root]}", "only for your own home"},
		{"files: {read: ['{{ home }}']}", `/~": no such file`},
		{"files: {read: ['{{ empty }}']}", "the path is empty"},
		{"files: {read: ['data/{{ empty }}']}", "not beneath " + dir + "/data"},
		{"files: {read: ['data/{{ up }}']}", "not beneath " + dir + "/data"},
		{"files:\n  read: ['a/{{ gone }}']", ":2: files.read[0]: in the template, line 1, column 6: gone is missing"},
		{"network:\n  allow:\n  - '{{ two }}'", ":3: network.allow[0]: "},
		{"network:\n  allow:\n  - {{ domain }}", ":3: network.allow[0]: put quotes"},
		{"network:\n  allow:\n  - {{ domain }}.com", ":3: not valid YAML: put quotes around a value that starts with {{"},
		{"network:\n  allow:\n  - *.example.com", ":3: not valid YAML: put quotes around a value that starts with *"},
		{"network:\n  allow:\n  - [::1]:80", ":3: not valid YAML: put quotes around an address"},
		{"network:\n  allow: *nope", ":2: not valid YAML: unknown anchor"},
		{"limits:\n\ttime: 1", ":2: not valid YAML: indent with spaces"},
		{"limits:\n  time:\u00a01", ":2: the line is laid out with no-break spaces"},
		{"user: {}\n---\nuser: {}", ":2: a second document"},
		{"{\"user\": {}\n\"env\": {}}", ":2: not valid JSON"},
		{"```yaml\nuser: {}\n```", ":1: remove the ```"},
		{"\n# caf\xe9", ":2: this is not UTF-8"},
		{" \n", ": the file is empty"},
		{strings.Repeat("#", maxFile+1), ": the file is larger than 1MiB"},
		{`{"user":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "}", "expected a mapping"},
		{"limits: &a {<<: *a}", "nested more than 32 deep"},
		{bomb, "more than 8MiB"},
		{"network: {allow: [" + strings.Repeat("'{{ big }}',", 9) + "]}", "more than 8MiB"},
	} {
		_, err := Parse([]byte(tc[0]), dir+"/p", policy.Default(), vars)
		if e := (*Error)(nil); !errors.As(err, &e) || e.File != dir+"/p" || !strings.Contains(err.Error(), tc[1]) {
			t.Errorf("%.60q\n got %.300v\nwant %s", tc[0], err, tc[1])
		}
	}
}

func checkRoundTrip(t *testing.T, p policy.Policy) {
	t.Helper()
	text, err := Marshal(p)
	testenv.Check(t, err)
	if got, err := Parse(text, "elsewhere/p.yaml", policy.Policy{}, nil); err != nil || !reflect.DeepEqual(got, p) {
		t.Errorf("%v\n%s\n got %#v\nwant %#v", err, text, got, p)
	}
}

func TestMarshal(t *testing.T) {
	dir := project(t)
	sample, err := Parse([]byte(sampleYAML), dir+"/p.yaml", base(), vars)
	testenv.Check(t, err, os.Mkdir(dir+"/{{ a }}", 0o700))
	sample.Files.Write = []string{dir + "/{{ a }}"}
	for _, p := range []policy.Policy{{}, policy.Default(), policy.Roomy(), sample} {
		checkRoundTrip(t, p)
	}
	if _, err := Marshal(policy.Policy{Env: policy.Env{Set: map[string]string{"A": "\xff"}}}); err == nil {
		t.Error("bytes that are not UTF-8 were written")
	}

	// The JSON of a complete policy is a policy file too.
	text, err := json.Marshal(policy.Roomy())
	if got, errParse := Parse(text, "p.json", policy.Policy{}, nil); err != nil || errParse != nil || got.Limits != policy.Roomy().Limits {
		t.Errorf("got %+v, %v, %v", got, err, errParse)
	}
}

func FuzzMarshal(f *testing.F) {
	for _, seed := range []string{"", "~", "null", "<<", "0x10", "{{{ a }}", "${{ secrets.A }}", " a\n\tb\r\n", "\u00a0", "a: |", "2031-05-04"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		p := policy.Policy{Env: policy.Env{Set: map[string]string{"null": strings.ToValidUTF8(value, "")}}}
		if p.Validate() == nil {
			checkRoundTrip(t, p)
		}
	})
}

func FuzzParse(f *testing.F) {
	dir := project(f)
	f.Add([]byte(sampleYAML))
	f.Add([]byte(sampleJSON))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse(data, dir+"/p", policy.Policy{}, vars)
		if err == nil {
			checkRoundTrip(t, p)
		} else if !errors.As(err, new(*Error)) {
			t.Errorf("not an *Error: %v", err)
		}
	})
}
