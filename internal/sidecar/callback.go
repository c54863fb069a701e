package sidecar

import (
	"context"
	"errors"
	"fmt"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// invoke calls a function of the client's. If that fails, the error is a *failure with the client's message.
// When ctx is done the client is told, and invoke returns at once.
func invoke[Argument, Result any](ctx context.Context, s *server, f protocol.Func[Argument, Result], argument Argument) (result Result, _ error) {
	text, err := s.client.Call(ctx, protocol.MethodInvoke, protocol.Invoke{Func: int64(f), Argument: argument})
	if answer, ok := errors.AsType[*bridge.Error](err); ok {
		return result, failureOf(answer)
	} else if err != nil {
		return result, err
	}
	switch into := any(&result).(type) {
	case *protocol.None:
	case *protocol.Value:
		*into = text
	default:
		if err := decode(text, into); err != nil {
			return result, fmt.Errorf("the application's answer is not valid: %w", err)
		}
	}
	return result, nil
}

// agrees puts a question to a function of the client's. Only true is a yes, and a failure is a no.
func agrees[Question any](ctx context.Context, s *server, f protocol.Func[Question, bool], question Question) bool {
	yes, err := invoke(ctx, s, f, question)
	return yes && err == nil
}
