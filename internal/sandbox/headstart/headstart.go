//go:build linux

// Package headstart begins a sandbox while the CLI's other packages are still being initialised, which
// takes as long as making the namespaces does. Only cmd/hutch imports it. Initialisers run as soon as
// their imports have, so neither this package nor those below it may import net/http.
package headstart

import (
	"os"

	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces/unshare"
)

func init() {
	if len(os.Args) > 2 && (os.Args[1] == "run" || os.Args[1] == "script") && child.ForkLeanly() {
		host.HeadStart(unshare.Init)
		survey.HeadStart()
	}
}

// Undo removes what was begun and never used, as when a flag is wrong. Call it before exiting.
func Undo() { host.UndoHeadStart() }
