package gateway

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/policies/call"
)

// JudgeAndWait rules on a call. If it is held, it waits for the person until the
// context from held ends, and then judges it again under the policy of that moment.
func JudgeAndWait(ctx context.Context, log *audit.Log, current func() (*Gateway, error), r Request, held func(Ruling) context.Context) (*Gateway, Ruling) {
	var waiting context.Context
	for r.ID = NewCallID(); ; {
		g, err := current()
		if err != nil {
			return nil, Refuse(log, r.ID, r.Call, err)
		}
		ruling := g.Judge(ctx, r)
		if ruling.Verdict != call.RequireApproval {
			return g, ruling
		} else if waiting == nil {
			waiting = held(ruling)
		}
		if waiting.Err() != nil {
			return g, ruling
		}
		answered, err := g.Decider.Await(waiting, ruling.Approval.ID)
		if waiting.Err() != nil {
			return g, ruling
		} else if err == nil && answered.Status == approvals.Expired {
			err = fmt.Errorf("nobody answered request %s in time; repeat the call to ask again", answered.ID)
		} else if err == nil && answered.Status == approvals.Rejected {
			r.rejection = answered.ID
		} else if err == nil && r.Recheck != nil {
			err = r.Recheck()
		}
		if err != nil {
			return g, Refuse(log, ruling.ID, ruling.Facts.Call, err)
		}
	}
}

// FirstThen gives a gateway that has just been loaded, and from then on asks for the current one.
func FirstThen(first *Gateway, current func() (*Gateway, error)) func() (*Gateway, error) {
	return func() (g *Gateway, err error) {
		if g, first = first, nil; g != nil {
			return g, nil
		}
		return current()
	}
}

// ErrChanged is what Recheck returns for a tool that is no longer the same.
var ErrChanged = errors.New("the tool has changed while the call waited; repeat the call to ask again")

// A Reply is what a program is told of its call.
type Reply struct {
	ID       string         `json:"id"`
	Verdict  call.Verdict   `json:"decision"`
	Reason   string         `json:"reason"`
	Rules    []string       `json:"rules"`
	Approval string         `json:"approval,omitzero"`
	Result   jsontext.Value `json:"result,omitzero"`
	Error    string         `json:"error,omitzero"`
	Failure  *Failure       `json:"failure,omitzero"`
}

// Reply is the verdict alone.
func (r Ruling) Reply() Reply {
	reply := Reply{ID: r.ID, Verdict: r.Verdict, Reason: r.Reason, Rules: r.Rules}
	if r.Verdict == call.RequireApproval {
		reply.Approval = r.Approval.ID
	}
	return reply
}

// Finish runs a call if it was allowed. For any other, g may be nil.
func (g *Gateway) Finish(ctx context.Context, ruling Ruling, tool Runner, warn func(string, ...any)) Reply {
	reply := ruling.Reply()
	if ruling.Verdict == call.Allow {
		if reply.Result, reply.Failure = g.Run(ctx, ruling, tool, warn); reply.Failure != nil {
			reply.Error = reply.Failure.Message
		}
	}
	return reply
}
