package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

const (
	maxShown = 128 * policy.KiB // of a call's arguments

	// heartbeat is how often a wait is reported as progress, by which a client may put off its own timeout.
	heartbeat = 10 * time.Second

	// maxRounds is how many questions a run may put as answers. The Go SDK's client gives up at the tenth, and the
	// model would not learn which calls had been made.
	maxRounds = 9
	maxParked = 8
	maxWait   = time.Hour // of a parked run
	answerKey = "approval"
)

// Ask gives an Authorize function that has a person approve each call of the effect least and above. It asks through
// the elicitation of the client that [Serve] serves, and the run's clock stands still meanwhile.
//
// It refuses the call unless the client answers that very question with accept, and with nothing false in the form.
// So it refuses outside of Serve, if the client has no elicitation, and if the arguments are too large to be shown
// whole, which is above 128 KiB.
func Ask(least script.Effect) func(context.Context, script.Invocation) error {
	return func(ctx context.Context, call script.Invocation) error {
		if !call.Effect.AtLeast(least) {
			return nil
		}
		if err := approve(ctx, call); err != nil {
			return fmt.Errorf("%s.%s needs a person's approval, and was not called: %w", call.Namespace, call.Name, err)
		}
		return nil
	}
}

func approve(ctx context.Context, call script.Invocation) error {
	a, served := ctx.Value(askerKey{}).(*asker)
	switch {
	case !served:
		return errors.New("mcp.Ask has nobody to ask outside of mcp.Serve")
	case !a.able:
		return errors.New("this MCP client has no elicitation by which to ask; tell the user, who can make the call or use a client that has")
	}
	params, err := wordQuestion(call)
	if err != nil {
		return err
	}
	defer script.StopClock(ctx)()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for waiting := true; waiting; waiting = pause(ctx, heartbeat) {
			progressOf(ctx).step("call %d, %s.%s: waiting for approval", call.Seq, call.Namespace, call.Name)
		}
	}()
	switch reply, err := a.ask(ctx, params); {
	case err != nil:
		return err
	case reply == nil || reply.Action != "accept" && reply.Action != "decline":
		return errors.New("the question was dismissed without an answer")
	case reply.Action == "decline" || saysNo(reply.Content):
		return errors.New("the person declined; do not try it again unless they ask")
	}
	return nil
}

// form has a field because some clients accept a form without any by themselves. It is optional and ticked, so that
// accepting is all that a person has to do.
const form = `{"type":"object","properties":{"approve":{"type":"boolean","title":"Allow this call","default":true}}}`

// saysNo reports whether an accepted form takes the yes back, in our field or in one of the client's own.
func saysNo(content map[string]any) bool {
	for name, value := range content {
		if value == false || name == "approve" && value != true {
			return true
		}
	}
	return false
}

// wordQuestion puts what others wrote on indented lines of its own, which a client that renders Markdown shows as they are.
func wordQuestion(call script.Invocation) (*sdk.ElicitParams, error) {
	var args bytes.Buffer
	if err := json.Compact(&args, call.Args); err != nil {
		return nil, err
	}
	shown := advice.Visible(args.String())
	if len(shown) > int(maxShown) {
		return nil, fmt.Errorf("its arguments are larger than the %v that can be shown; pass less in one call", maxShown)
	}
	return &sdk.ElicitParams{
		Mode: "form",
		Message: fmt.Sprintf("Allow this call? Its effect is %s.\n\n    %s\n    %s",
			call.Effect, advice.Visible(call.Namespace+"."+call.Name), shown),
		RequestedSchema: json.RawMessage(form),
	}, nil
}

// An asker puts the questions of one run to the client, one at a time.
type asker struct {
	able    bool // the client has elicitation by forms
	turn    chan struct{}
	session *sdk.ServerSession

	// questions is nil unless the client speaks a version without a handshake, in which a server sends no requests.
	questions chan question
	rounds    int
}

type askerKey struct{}

type question struct {
	params *sdk.ElicitParams
	reply  chan *sdk.ElicitResult
}

// newAsker is for the run that req begins. turn is shared by all of the client's runs.
func newAsker(req *sdk.CallToolRequest, turn chan struct{}) *asker {
	a := &asker{turn: turn, session: req.Session}
	if offered := req.ClientCapabilities(); offered != nil && offered.Elicitation != nil {
		a.able = offered.Elicitation.Form != nil || offered.Elicitation.URL == nil // naming neither means forms
	}
	if version, _ := req.Params.Meta[sdk.MetaKeyProtocolVersion].(string); version > handshakeVersion {
		// Such a client may drop a question without a word, which must not hold up other runs.
		a.turn, a.questions = make(chan struct{}, 1), make(chan question)
	}
	return a
}

func (a *asker) ask(ctx context.Context, params *sdk.ElicitParams) (*sdk.ElicitResult, error) {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if a.questions == nil {
		reply, err := a.session.Elicit(ctx, params)
		if err != nil {
			return nil, fmt.Errorf("the client failed to ask: %.500v", err)
		}
		return reply, nil
	}
	if a.rounds++; a.rounds > maxRounds {
		return nil, fmt.Errorf("with this client a run may ask %d times; make the remaining calls in another run", maxRounds)
	}
	q := question{params, make(chan *sdk.ElicitResult, 1)}
	select {
	case a.questions <- q:
	case <-ctx.Done():
	}
	select {
	case reply := <-q.reply:
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// parkedRuns are those that have answered their request with a question. Each waits in its sandbox for the client to
// repeat the request with the reply, and with a random state that is good for that question alone.
type parkedRuns struct {
	mu   sync.Mutex
	runs []*parkedRun // the oldest first
}

type parkedRun struct {
	*run
	question
	state  string
	expiry *time.Timer
}

func (p *parkedRuns) park(r *run, q question) *sdk.CallToolResult {
	state := rand.Text()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.runs) == maxParked {
		p.remove(p.runs[0].state).cancel()
	}
	p.runs = append(p.runs, &parkedRun{r, q, state, time.AfterFunc(maxWait, r.cancel)})
	return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{answerKey: q.params}, RequestState: state}
}

// resume gives a run its reply. One that has ended meanwhile still has its result to give.
func (p *parkedRuns) resume(params *sdk.CallToolParamsRaw) (*run, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	parked := p.remove(params.RequestState)
	if parked == nil {
		return nil, errors.New("no run waits for this reply, so it approved nothing and nothing was run; " +
			"the calls that the program made before it asked stay done, so look before you run it again")
	}
	reply, _ := params.InputResponses[answerKey].(*sdk.ElicitResult)
	parked.reply <- reply
	return parked.run, nil
}

func (p *parkedRuns) remove(state string) *parkedRun {
	i := slices.IndexFunc(p.runs, func(r *parkedRun) bool { return r.state == state })
	if i < 0 {
		return nil
	}
	parked := p.runs[i]
	p.runs = slices.Delete(p.runs, i, i+1)
	parked.expiry.Stop()
	return parked
}
