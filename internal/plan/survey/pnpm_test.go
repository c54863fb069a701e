//go:build linux

package survey

import (
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/policy"
)

func TestStore(t *testing.T) {
	const usual, modules = ".local/share/pnpm/store", "p/web/node_modules/.modules.yaml = "
	for name, c := range map[string]struct{ file, want string }{
		"none recorded":             {"p/other", usual},
		"YAML":                      {modules + "layoutVersion: 5\nstoreDir: ~/my store/v3\nvirtualStoreDir: .pnpm\n", "my store"},
		"JSON":                      {modules + "{\r\n  \"storeDir\": \"~/my store/v11\",\r\n}", "my store"},
		"in the project":            {"p/web/.npmrc = \ufeffstore-dir = .store # here", "p/web/.store"},
		"the user's setting":        {".config/pnpm/config.yaml = storeDir: '~/new'", "new"},
		"behind a link":             {".local -> my store", "my store/share/pnpm/store"},
		"another machine's":         {modules + "storeDir: /home/hutch/.local/share/pnpm/store/v10", usual},
		"a folder that is no store": {modules + "storeDir: ~/.ssh/v10", usual},
	} {
		t.Run(name, func(t *testing.T) {
			home := makeHome(t, "p/web/package.json", "p/web/pnpm-lock.yaml", "my store/v3/files/", ".ssh/", c.file)
			if got := factsOf(t, policy.Files{Write: []string{"p"}}).PnpmStore.Name; strings.TrimPrefix(got, home+"/") != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
