//go:build linux

package survey

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/policy"
)

func TestKeptHome(t *testing.T) {
	home := makeHome(t, "homes/bob/", "project/.git/hooks/", "file")
	for link, target := range map[string]string{
		"homes/eve": "bob", "homes/out": "../project", "project/.home": ".git/hooks", "mine": "homes", "self": ".", "dangling": "nothing",
	} {
		must(t, os.Symlink(target, home+"/"+link))
	}
	type files = policy.Files
	homes, project := files{Home: "~/homes"}, []string{"~/project"}
	for _, c := range []struct {
		ceiling, run  files
		want, refusal string
	}{
		{ceiling: files{Home: "~/new/er"}, want: "/new/er"},
		{ceiling: files{Home: "~/mine"}, want: "/homes"},
		{ceiling: files{Home: "~/project/.kept", Write: project}, want: "/project/.kept"},
		{ceiling: homes, run: files{Write: []string{}}},
		{ceiling: homes, run: files{Home: "~/homes/alice", Write: []string{}}, want: "/homes/alice"},
		{ceiling: homes, run: files{Home: "~/unmade"}},
		{ceiling: homes, run: files{Home: "~/homes/out"}},
		{run: homes},
		{ceiling: homes, run: files{Home: "~/homes/eve"}, refusal: "a guest could have put it"},
		{ceiling: homes, run: files{Home: "~/homes/eve/unmade"}, refusal: "a guest could have put it"},
		{ceiling: files{Home: "~/project/.home", Write: project}, refusal: "a guest could have put it"},
		{ceiling: files{Home: "~/homes", Read: []string{"~/homes/out"}}, refusal: "a guest could have put it"},
		{ceiling: files{Home: "~"}, refusal: "files.write: ~"},
		{ceiling: files{Home: "~/.."}, refusal: "files.write: ~"},
		{ceiling: files{Home: "~/self"}, refusal: "files.write: ~"},
		{ceiling: files{Home: "~/project", Write: project}, refusal: "lies in it"},
		{ceiling: files{Home: "~/project/unmade", Hide: project}, refusal: "it is hidden"},
		{ceiling: files{Home: "~/.ssh"}, refusal: "credentials"},
		{ceiling: files{Home: "~/file"}, refusal: "not a directory"},
		{ceiling: files{Home: "~/dangling"}, refusal: "leads nowhere"},
	} {
		facts, err := prepared(c.ceiling, c.run)
		got := facts.KeptHome
		if (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) || err == nil && strings.TrimPrefix(got.Name, home) != c.want {
			t.Errorf("%+v under %+v: got %q, %v; want %q%s", c.run, c.ceiling, got.Name, err, c.want, c.refusal)
		}
	}
	if info, err := os.Stat(home + "/new/er"); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the home was made as %v, %v", info, err)
	}
	for _, name := range []string{"unmade", "homes/bob/unmade", "project/unmade"} {
		if exists(home + "/" + name) {
			t.Errorf("%s was made for a run that did not get it", name)
		}
	}
}
