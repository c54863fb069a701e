package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script"
)

// An asker is the Authorize of hutch script --ask.
type asker struct {
	least     script.Effect
	journaled bool
	turn      sync.Mutex // one question at a time
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (a *asker) authorize(ctx context.Context, call script.Invocation) error {
	if call.Approved || !call.Suspended && !call.Effect.AtLeast(a.least) {
		return nil
	}
	name := call.Namespace + "." + call.Name
	answer, err := a.ask(ctx, name, call)
	switch {
	case err != nil && a.journaled:
		return script.ErrSuspend
	case err != nil:
		return fmt.Errorf("%s needs approval, and %w; add --journal FILE to wait for an answer", name, err)
	case slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))):
		return nil
	}
	return errors.New(name + ": a person refused the call")
}

// ask puts a call to the person at the terminal.
func (a *asker) ask(ctx context.Context, name string, call script.Invocation) (answer string, err error) {
	if !isTerminal(os.Stdin) { // whatever a pipe says is no person's answer
		return "", errors.New("there is no terminal to ask on")
	}
	defer script.StopClock(ctx)()
	a.turn.Lock()
	defer a.turn.Unlock()
	screen := os.Stderr
	if !isTerminal(screen) {
		if screen, err = os.OpenFile("/dev/stdin", os.O_WRONLY, 0); err != nil {
			return "", fmt.Errorf("the terminal cannot show it: %w", err)
		}
		defer func() { _ = screen.Close() }()
	}
	// What was typed before the question is no answer to it.
	if err := errors.Join(ctx.Err(), dropTypeahead(os.Stdin)); err != nil {
		return "", err
	}
	var args bytes.Buffer
	_ = json.Indent(&args, call.Args, "", "  ") // they have been validated
	question := fmt.Sprintf("hutch: call %d is to %s (%s), with:\n%s\nhutch: allow %[2]s? [y/N] ", call.Seq, name, call.Effect, &args)
	if _, err := io.WriteString(screen, advice.Visible(question)); err != nil {
		return "", fmt.Errorf("the terminal cannot show it: %w", err)
	}
	if answer, ok := readAnswer(ctx); ok {
		return answer, nil
	}
	_, _ = fmt.Fprintln(screen)
	return "", errors.New("the question got no answer")
}

// readAnswer gives up when ctx is done. That is the end of the run, so the read that is left takes no later answer.
func readAnswer(ctx context.Context) (line string, ok bool) {
	lines := make(chan string, 1)
	go func() {
		defer close(lines)
		if line, err := bufio.NewReader(os.Stdin).ReadString('\n'); err == nil {
			lines <- line
		}
	}()
	select {
	case line, ok = <-lines:
	case <-ctx.Done():
	}
	return line, ok
}
