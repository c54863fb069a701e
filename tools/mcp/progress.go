package mcp

import (
	"context"
	"fmt"
	"strconv"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	maxStep   = 1000                   // bytes of a step's message
	freeSteps = 100                    // of a run, that may come at any rate
	stepPause = 100 * time.Millisecond // on average between the later ones
)

// progress carries a run's steps to the client. They are numbered as they are sent: the figures of several calls
// cannot be joined into one that always grows, so those go in the message.
type progress struct {
	steps chan string
	began time.Time
	sent  int
}

type progressKey struct{}

func newProgress() *progress {
	return &progress{steps: make(chan string, freeSteps), began: time.Now()}
}

// progressOf gives that of the run that ctx belongs to, or nil if nobody has asked for it.
func progressOf(ctx context.Context) *progress {
	p, _ := ctx.Value(progressKey{}).(*progress)
	return p
}

// step never blocks: a client that lags misses steps. p may be nil.
func (p *progress) step(format string, args ...any) {
	if p == nil {
		return
	}
	select {
	case p.steps <- advice.Clip(fmt.Sprintf(format, args...), maxStep):
	default:
	}
}

// pending gives the steps that wait to be sent. p may be nil.
func (p *progress) pending() <-chan string {
	if p == nil {
		return nil
	}
	return p.steps
}

func (p *progress) send(ctx context.Context, req *sdk.CallToolRequest, message string) {
	token := req.Params.GetProgressToken()
	if token == nil || p.sent >= freeSteps+int(time.Since(p.began)/stepPause) {
		return
	}
	p.sent++
	// A broken connection ends the run by itself.
	_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(p.sent), Message: message})
}

// flush sends the steps that have been taken by now, since none may follow the request's answer.
func (p *progress) flush(ctx context.Context, req *sdk.CallToolRequest) {
	for range len(p.pending()) {
		p.send(ctx, req, <-p.steps)
	}
}

func (r report) String() string {
	text := strconv.FormatFloat(r.Progress, 'f', -1, 64)
	if r.Total > 0 {
		text += " of " + strconv.FormatFloat(r.Total, 'f', -1, 64)
	}
	if r.Message != "" {
		text += ": " + r.Message
	}
	return text
}
