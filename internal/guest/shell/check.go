package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// check has the shell read the script without running it.
func check(ctx context.Context, argv []string, req wire.Request) error {
	cmd := exec.CommandContext(ctx, argv[0], append(argv[1:], "-n")...)
	cmd.Stdin = strings.NewReader(req.Source)
	complaint, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err == nil {
		return nil
	} else if !ran {
		return fmt.Errorf("start the shell: %w", err)
	}
	message, _, _ := strings.Cut(string(complaint), "\n")
	failure := wire.Failure{Kind: wire.KindSyntax}
	// Shells write "sh: 3: ..." or "bash: line 3: ...".
	if found := regexp.MustCompile(`^[^:]*: (?:line )?(\d+): (.*)`).FindStringSubmatch(message); found != nil {
		failure.File, failure.Column, message = req.File, 1, found[2]
		failure.Line, _ = strconv.Atoi(found[1])
	}
	failure.Stack = message
	data, _ := json.Marshal(failure) // strings and numbers always encode
	return &bridge.Error{Code: bridge.CodeFailed, Message: message, Data: data}
}
