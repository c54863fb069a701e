package egress

import "context"

// maxQuestions is the most destinations that are granted or awaiting an answer.
const maxQuestions = 4096

type question struct {
	answered chan struct{}
	yes      bool // written under Filter.mu, before answered is closed
}

// permit applies the run's rules to t, and then asks about what only the ceiling allows.
func (f *Filter) permit(ctx context.Context, t target) *Refusal {
	refusal := f.rules().check(t)
	if refusal == nil || f.cfg.Ask == nil || f.widest.check(t) != nil {
		return refusal
	}
	f.mu.Lock()
	q := f.questions[t]
	if q == nil && len(f.questions) < maxQuestions && f.ctx.Err() == nil {
		q = &question{answered: make(chan struct{})}
		f.questions[t] = q
		d := f.decision(t, refusal)
		f.running.Go(func() {
			yes := f.cfg.Ask(f.ctx, d)
			f.mu.Lock()
			defer f.mu.Unlock()
			q.yes = yes
			if !yes {
				delete(f.questions, t)
			}
			close(q.answered)
		})
	}
	f.mu.Unlock()
	if q == nil {
		return refusal
	}
	select {
	case <-q.answered:
		if q.yes {
			return nil
		}
		refusal.Reason = "permission was asked for, and not given"
	case <-ctx.Done():
	}
	return refusal
}

// granted reports whether Ask has allowed t.
func (f *Filter) granted(t target) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	q := f.questions[t]
	return q != nil && q.yes
}
