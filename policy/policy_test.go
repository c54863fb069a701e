package policy

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

func full() Policy {
	p := Roomy()
	p.OnUnavailable = Degrade
	p.Limits.Time, p.Limits.Processes = 90*time.Second, Unlimited
	p.Files = Files{Read: []string{"/r"}, Write: []string{"/w"}, Hide: []string{"/w/h"}}
	p.Network = Network{Allow: []string{"*.example.com:443"}, Deny: []string{"b.example.com"}}
	p.Env = Env{Pass: []string{"CI"}, Set: map[string]string{"MODE": "a", "PYTHONPATH": "/r"}}
	p.Secrets = []Secret{{Name: "TOKEN", Hosts: []string{"a.example.com", "c.example.com"}}}
	return p
}

func toJSON(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestJSON(t *testing.T) {
	want := `{"onUnavailable":"fail","limits":{"time":"unlimited","cpu":"unlimited","memory":"8GiB","processes":4096,` +
		`"openFiles":65536,"fileSize":"unlimited","scratch":"4GiB","output":"unlimited"},` +
		`"files":{"read":[],"write":[],"hide":[]},"network":{"allow":[],"deny":[]},"env":{"pass":[],"set":{}},` +
		`"secrets":[],"user":{"uid":65534,"gid":65534}}`
	if got := toJSON(t, Roomy()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	var back Policy
	if err := json.Unmarshal([]byte(toJSON(t, full())), &back); err != nil || !reflect.DeepEqual(back, full()) {
		t.Errorf("came back as %+v, %v", back, err)
	}
	l := Limits{Output: KiB}
	err := json.Unmarshal([]byte(`{"time":1.5,"memory":"1G","cpu":null}`), &l)
	if got := toJSON(t, l); err != nil || got != `{"time":"1500ms","memory":"1GiB","output":"1KiB"}` {
		t.Errorf("got %s, %v", got, err)
	}
	for _, bad := range []string{`{"memroy":1}`, `{"memory":0}`, `{"time":true}`, `{"processes":-1}`} {
		if json.Unmarshal([]byte(bad), &l) == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func scribble(p Policy) {
	for _, list := range [][]string{
		p.Files.Read, p.Files.Write, p.Files.Hide, p.Network.Allow, p.Network.Deny, p.Env.Pass, p.Secrets[0].Hosts,
	} {
		clear(list)
	}
	clear(p.Env.Set)
	clear(p.Secrets)
}

func TestWithDefaults(t *testing.T) {
	if got := (Policy{}).WithDefaults(); !reflect.DeepEqual(got, Default()) {
		t.Errorf("the zero policy gives %+v", got)
	}
	p := full()
	q := p.WithDefaults()
	if !reflect.DeepEqual(q, p) {
		t.Errorf("a full policy gives %+v", q)
	}
	scribble(q)
	if !reflect.DeepEqual(p, full()) {
		t.Error("the copy shares memory")
	}
}

func TestValidate(t *testing.T) {
	for _, p := range []Policy{{}, Default(), Roomy(), full()} {
		if err := p.Validate(); err != nil {
			t.Error(err)
		}
	}
	for want, change := range map[string]func(*Policy){
		"onUnavailable: ":                       func(p *Policy) { p.OnUnavailable = "warn" },
		"limits.time: 30ns is out of range":     func(p *Policy) { p.Limits.Time = 30 },
		"limits.memory: 512B is out of range":   func(p *Policy) { p.Limits.Memory = 512 },
		"limits.processes: -2 is out of range":  func(p *Policy) { p.Limits.Processes = -2 },
		"files.read[0]: the path is empty":      func(p *Policy) { p.Files.Read[0] = "" },
		"files.hide[0]: the path holds a NUL":   func(p *Policy) { p.Files.Hide[0] = "/\x00" },
		"files.write: 5000 entries":             func(p *Policy) { p.Files.Write = make([]string, 5000) },
		"network.deny[0]: ":                     func(p *Policy) { p.Network.Deny[0] = "a b" },
		`env.pass[0]: "A=..." is not`:           func(p *Policy) { p.Env.Pass[0] = "A=hunter2" },
		"env.set.A: the value holds a NUL":      func(p *Policy) { p.Env.Set["A"] = "\x00" },
		"env.set.A: the name and value must":    func(p *Policy) { p.Env.Set["A"] = strings.Repeat("a", 1<<17) },
		"secrets[0].name: CI is also in env":    func(p *Policy) { p.Secrets[0].Name = "CI" },
		"secrets[0].name: LD_AUDIT is read":     func(p *Policy) { p.Secrets[0].Name = "LD_AUDIT" },
		"secrets[1].name: TOKEN is listed":      func(p *Policy) { p.Secrets = append(p.Secrets, p.Secrets[0]) },
		"secrets[0].hosts: name at least one":   func(p *Policy) { p.Secrets[0].Hosts = nil },
		`secrets[0].hosts[1]: "*:443" would le`: func(p *Policy) { p.Secrets[0].Hosts[1] = "*:443" },
		"user.gid: -1 is out of range":          func(p *Policy) { p.User.GID = -1 },
	} {
		p := full()
		change(&p)
		if err := p.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
