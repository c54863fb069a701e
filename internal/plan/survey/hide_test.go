//go:build linux

package survey

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

func prepared(ceiling, run policy.Files) (plan.Facts, error) {
	grants, err := ResolveGrants(policy.Policy{Files: ceiling})
	if err != nil {
		return plan.Facts{}, err
	}
	asked, err := ResolveGrants(policy.Policy{Files: run})
	if err != nil {
		return plan.Facts{}, err
	}
	grants, _ = grants.Narrow(asked)
	err = grants.Prepare(context.Background(), plan.Facts{})
	return grants.Facts(plan.Facts{}), err
}

func TestPatterns(t *testing.T) {
	certificate := "-----BEGIN CERTIFICATE-----\n" + strings.Repeat("QUJD", 200) + "\n-----END CERTIFICATE-----\n"
	bundle := strings.Repeat("# Issuer: A\n"+certificate+"\nTitle\n=====\n"+certificate, 10)
	type files = policy.Files
	list := strings.Fields
	for name, c := range map[string]struct {
		tree         []string
		ceiling, run files
		want, note   string
	}{
		"any depth of every grant": {
			tree:    list("p/a.pem p/node_modules/x/.b.pem p/c.pem/d.pem p/no q/e.pem kept/f.pem other/g.pem h.pem"),
			ceiling: files{Write: list("p"), Read: list("q h.pem p/node_modules"), Home: "kept", Hide: list("*.pem")},
			want:    "h.pem kept/f.pem p/a.pem p/c.pem p/node_modules/x/.b.pem q/e.pem", note: "*.pem hides 6 paths",
		},
		"not the grant itself": {
			tree: list("secrets/a secrets/config/b.key"), ceiling: files{Read: list("secrets"), Hide: list("secret* **/secrets/a")},
			want: "secrets/a", note: "secret* hides nothing",
		},
		"from a directory": {
			tree:    []string{"p/c/a.key", "p/x/c/b.key", ".aws/in/key", ".aws/out", "link -> p"},
			ceiling: files{Read: list("p .aws/in/key"), Hide: list("link/c/*.key ~/.aws/* gone/*")},
			want:    ".aws/in p/c/a.key", note: "gone is missing or not granted",
		},
		"a run adds, and cannot get beneath a match": {
			tree:    list("p/a.d/in/file p/b/c.key p/b/e.d p/other.key"),
			ceiling: files{Read: list("p"), Hide: list("*.d")}, run: files{Read: list("p/a.d/in p/b"), Hide: list("*.key")},
			want: "p/a.d p/b/c.key p/b/e.d",
		},
		"links": {
			tree: []string{
				"q/real", "p/.env -> ../q/real", "p/dir/a", "p/.env.d -> dir", "out/.env", "p/out -> ../out", "p/.env.out -> ../out/.env",
				"p/.env.usr -> /usr", "p/.env.self -> .", "p/x/y/.env.up -> ..", "p/.env.q -> ../q", "p/.env.gone -> gone", "p/.env.loop -> .env.loop",
			},
			ceiling: files{Write: list("p"), Read: list("q"), Hide: list("**/.env*")},
			want:    "p/dir q/real", note: "to a directory around them, in 7 paths",
		},
		"a grant by way of a link": {
			tree: []string{"real", ".env -> real"}, ceiling: files{Read: list(".env"), Hide: list(".env*")}, want: "real",
		},
		"authorities": {
			tree: []string{
				"p/cacert.pem = " + bundle, "p/one.pem = " + certificate, "p/text.pem = " + bundle + "TOKEN=1\n",
				"p/key.pem = " + bundle + strings.ReplaceAll(certificate, "CERTIFICATE", "PRIVATE KEY"),
			},
			ceiling: files{Read: list("p"), Hide: list("*.pem")}, want: "p/key.pem p/one.pem p/text.pem", note: "TLS needs, in 1 path",
		},
		"a name that exists": {
			tree: list("a*b axb app/[id]/x app/i"), ceiling: files{Read: list("."), Hide: list("a*b app/[id]")},
			want: "a*b app/[id]", note: "not read as a pattern",
		},
		"a name that a guest could have made": {
			tree:    list("*.pem x/a.pem **/.env* x/.env k[0-9] x/k1 app/[id]/x app/i"),
			ceiling: files{Write: list("."), Hide: list("*.pem **/.env* k[0-9] app/[id]")},
			want:    "**/.env* *.pem app/[id] k[0-9] x/.env x/a.pem", note: "a guest could have made it",
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := makeHome(t, c.tree...)
			facts, err := prepared(c.ceiling, c.run)
			if got := within(home, facts.Hide); err != nil || got != c.want || !strings.Contains(fmt.Sprint(facts.Notes), c.note) {
				t.Errorf("got %q, %v, with the notes %v\nwant %q and %q", got, err, facts.Notes, c.want, c.note)
			}
			for _, file := range facts.Hide {
				if !plan.Within(file.Name, home) || file.Name == home {
					t.Errorf("%s is hidden", file.Name)
				}
			}
		})
	}
}

func TestWorkingDirectoryIsPlainText(t *testing.T) {
	home := makeHome(t, "[id]/c/a.key", "i/c/b.key")
	t.Chdir("[id]")
	files := policy.Files{Read: []string{home}, Hide: []string{"c/*.key"}}
	must(t, Anchor(&files))
	t.Chdir(home)
	if facts, err := prepared(files, policy.Files{}); err != nil || within(home, facts.Hide) != "[id]/c/a.key" {
		t.Errorf("got %v, %v", facts.Hide, err)
	}
	t.Chdir("[id]")
	if err := Anchor(&policy.Files{Hide: []string{"missing"}}); err == nil {
		t.Error("a missing name passed for a pattern")
	}
}

func TestClosedDirectoryIsHiddenWhole(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("no directory is closed to root")
	}
	home := makeHome(t, "p/shut/a.pem", "p/unlisted/a.pem", "p/listed/a.pem", "p/above/in/a.pem")
	for name, mode := range map[string]os.FileMode{"shut": 0, "unlisted": 0o100, "listed": 0o400, "above": 0o400} {
		testenv.Check(t, os.Chmod("p/"+name, mode))
		t.Cleanup(func() { _ = os.Chmod(home+"/p/"+name, 0o700) })
	}
	facts, err := prepared(policy.Files{Write: []string{"p"}, Hide: []string{"*.pem"}}, policy.Files{})
	if got := within(home, facts.Hide); err != nil || got != "p/above p/listed p/shut p/unlisted" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSearchRefusesWhatItCannotFinish(t *testing.T) {
	home := makeHome(t, "many/", "deep/")
	for i := range maxMatches + 1 {
		must(t, os.WriteFile(fmt.Sprintf("many/%d.pem", i), nil, 0o600))
	}
	root, err := os.OpenRoot("deep")
	must(t, err)
	testenv.Check(t, root.MkdirAll(strings.Repeat(strings.Repeat("d", 200)+"/", 25), 0o700), root.Close())
	for dir, want := range map[string]string{"many": "more than 1000 paths", "deep": "name too long"} {
		_, err := prepared(policy.Files{Read: []string{dir}, Hide: []string{"*.pem"}}, policy.Files{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", dir, err, want)
		}
		if _, err := prepared(policy.Files{Read: []string{dir}, Hide: []string{"*.pem", dir}}, policy.Files{}); err != nil {
			t.Errorf("hiding %s by name is no cure: %v", dir, err)
		}
	}
	s := search{ctx: t.Context(), granted: []plan.Path{{Name: home, Type: plan.Dir}}, searched: maxSearched - 1}
	s.add("*.key", "")
	if err := s.run(nil); err == nil || !strings.Contains(err.Error(), "more than 200000 directories") {
		t.Errorf("got %v", err)
	}
}
