package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/plugin/internal/fault"
)

const (
	maxArguments = 64 << 20 // bytes in one API call, or one log
	maxLastWords = 1 << 20  // in a fatal notification
	maxCodes     = 64       // distinct codes that are remembered of one call
)

// serve handles what the guest sends.
func (proc *process) serve(_ context.Context, request bridge.Request) (any, error) {
	switch {
	case request.Method == wire.MethodAPI && !request.Notification:
		return proc.serveAPI(request.Params)
	case request.Method == wire.MethodLog && len(request.Params) <= maxArguments:
		var line wire.Log
		if json.Unmarshal(request.Params, &line) == nil {
			proc.log(line)
		}
		return nil, nil
	case request.Method == wire.MethodFatal && len(request.Params) <= maxLastWords:
		var words bridge.Error
		if json.Unmarshal(request.Params, &words) == nil {
			proc.lastWords.Store(guest.Reported(&words))
		}
		return nil, nil
	}
	return nil, bridge.MethodNotFound(request.Method)
}

// arguments are those of an API call, up to one too many. Very many small ones would cost the host far more than their text.
type arguments []json.RawMessage

func (a *arguments) UnmarshalJSON(text []byte) error {
	if text[0] != '[' && string(text) != "null" {
		return errors.New("not an array")
	}
	*a = nil
	for _, arg := range bridge.Elements(bytes.Clone(text), min(len(text)/2, maxArgs+1)) {
		*a = append(*a, arg)
	}
	return nil
}

func (proc *process) serveAPI(params json.RawMessage) (any, error) {
	var request struct {
		Call   int64     `json:"call"`
		Method string    `json:"method"`
		Args   arguments `json:"args"`
	}
	if len(params) > maxArguments {
		return nil, thrownAs(failure(Limit, "the arguments of an API call have at most %d bytes, as JSON", maxArguments))
	}
	if json.Unmarshal(params, &request) != nil {
		return nil, thrownAs(failure(Invalid, `the parameters of api are {"call": number, "method": string, "args": array}`))
	}
	c, refused := proc.admit(request.Call)
	if refused != nil {
		return nil, tooLate(refused)
	}
	result, err := proc.invoke(c, request.Method, request.Args)
	if err == nil && proc.limits.overflows(result) {
		err = failure(Limit, "the result of api.%s is larger than %s as JSON; ask for less", request.Method, units.FormatSize(int64(proc.limits.message())))
	}
	var text []byte
	if err == nil {
		text, err = json.Marshal(result)
	}
	if failed := proc.leave(c, err); failed != nil {
		<-c.slots
		if c.ctx.Err() != nil {
			return nil, tooLate(failed)
		}
		return nil, thrownAs(failed)
	}
	return answer{text, c.slots}, nil
}

// An answer holds its slot until the bridge encodes it, which is when the guest has read all before it.
type answer struct {
	text  []byte
	slots chan struct{}
}

func (a answer) MarshalJSON() ([]byte, error) {
	<-a.slots
	return a.text, nil
}

// admit counts an API call, and waits until it may run.
func (proc *process) admit(number int64) (*call, *Error) {
	ended := func() *Error {
		return failure(Unavailable, "this api belongs to a call that has ended; await every API call before the hook returns")
	}
	proc.mu.Lock()
	defer proc.mu.Unlock()
	c := proc.calls[number]
	if c == nil || c.ctx.Err() != nil {
		return nil, ended()
	}
	c.apiCalls++
	if c.apiCalls > proc.limits.APICalls && c.verdict == nil {
		c.verdict = failure(Limit, "%s made more than %d API calls; raise %v", c.hook, proc.limits.APICalls, advice.PluginAPICalls)
		c.end(c.verdict)
		return nil, c.verdict
	}
	if c.slots == nil {
		c.slots = make(chan struct{}, maxServing)
	}
	proc.mu.Unlock()
	select {
	case c.slots <- struct{}{}:
	case <-c.ctx.Done():
	}
	proc.mu.Lock()
	if c.ctx.Err() != nil {
		return nil, ended()
	}
	c.inHost++
	return c, nil
}

// leave notes that an API method has returned, and gives its error a code.
func (proc *process) leave(c *call, err error) (failed *Error) {
	if coded, ok := errors.AsType[*Error](err); ok && coded != nil && coded.Code != "" {
		failed = &Error{Code: coded.Code, Message: err.Error()}
	} else if coded, ok := errors.AsType[*fault.Error](err); ok {
		failed = &Error{Code: Code(coded.Code), Message: err.Error()}
	} else if err != nil {
		failed = failure(Failed, "%v", err)
	}
	proc.mu.Lock()
	defer proc.mu.Unlock()
	c.active = time.Now()
	if failed != nil && c.ctx.Err() == nil && len(c.codes) < maxCodes && !slices.Contains(c.codes, failed.Code) {
		c.codes = append(c.codes, failed.Code)
	}
	c.inHost--
	if c.inHost == 0 && c.settled != nil {
		close(c.settled)
	}
	return failed
}

// invoke is the one way to an API method.
func (proc *process) invoke(c *call, name string, args []json.RawMessage) (result any, err error) {
	m := proc.plugin.host.methods[name]
	if m == nil {
		return nil, failure(NotFound, "the API has no method %.80q", name)
	}
	if err := proc.version.permit(m); err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			proc.plugin.logger.Error("plugin API method panicked", "method", name, "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = failure(Failed, "api.%s failed inside the application", name)
		}
	}()
	instances := c.instances
	if v := proc.version.vault; v != nil && m.Capability == downloadCapability {
		instances = append(slices.Clip(instances), assets{v})
	}
	caller := Caller{Plugin: proc.plugin.id, Tenant: proc.plugin.tenant, Hook: c.hook}
	return m.invoke(context.WithValue(c.ctx, callerKey{}, caller), instances, args)
}

// thrownAs gives the bridge's form of an API error.
func thrownAs(err *Error) *bridge.Error {
	data, _ := json.Marshal(map[string]Code{"code": err.Code}) // a string always encodes
	return &bridge.Error{Code: bridge.CodeFailed, Message: advice.Clip(err.Message, maxLine), Data: data}
}

// tooLate is thrownAs for a call that has ended. It says so, because it may reach the guest before the
// cancellation does.
func tooLate(err *Error) *bridge.Error {
	thrown := thrownAs(err)
	thrown.Code = bridge.CodeCanceled
	return thrown
}
