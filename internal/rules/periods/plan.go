package periods

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Request is what a backfill is asked to do. It is stored, so that any node can finish it.
type Request struct {
	Workflow string
	// From and To bound the slots, both included. None after Now is run.
	From, To, Now store.Time
	Params        job.Values `json:",omitempty"`
	Parallel      int
	// Rerun runs the slots that have succeeded too. Repair runs only those that are missing, failed or stale.
	Rerun  bool `json:",omitempty"`
	Repair bool `json:",omitempty"`
	// Downstream goes on to all that depends on the slots.
	Downstream bool `json:",omitempty"`
	// Among has the workflows of the first plan, and holds a later one to those.
	Among []string `json:",omitempty"`
	// NoCache has its runs reuse no results.
	NoCache bool `json:",omitempty"`
}

// Step is what a backfill makes of one slot.
type Step struct {
	Timeline *Timeline
	Span     store.Span
	// Start is false if the slot is left alone, because of Run.
	Start bool
	Run   *store.Cover
	// Before has the runs that the slot had when the plan was made.
	Before []*store.Cover
}

// ErrTooLarge is the error of a plan with more steps than were allowed.
var ErrTooLarge = errors.New("the backfill has too many slots")

type planner struct {
	*Survey
	Request
	id    int64
	limit int
	steps []Step
	// reached has the slots that the plan takes in, each with when it got new data: [toCome], or zero if it gets none.
	reached map[*Timeline]map[store.Time]store.Time
	spans   map[string]store.Span
}

const toCome store.Time = math.MaxInt64

// Plan returns a backfill's steps: by workflow, each after all that it depends on, and then
// oldest first. The id is that of a backfill which has some of its runs already, or zero.
func (s *Survey) Plan(r Request, id int64, limit int) ([]Step, error) {
	p := &planner{Survey: s, Request: r, id: id, limit: limit, reached: map[*Timeline]map[store.Time]store.Time{}, spans: map[string]store.Span{}}
	workflows := []*Workflow{s.Workflow(r.Workflow)}
	if r.Downstream {
		workflows = s.below(r.Workflow)
	}
	for _, w := range workflows {
		if r.Among != nil && !slices.Contains(r.Among, w.Name) {
			continue
		}
		first := len(p.steps)
		for _, t := range w.Timelines {
			p.walk(t)
		}
		slices.SortStableFunc(p.steps[first:], func(a, b Step) int { return cmp.Compare(a.Span.End, b.Span.End) })
		if len(p.steps) > limit {
			return nil, ErrTooLarge
		}
	}
	return p.steps, s.Err()
}

// below returns a workflow and all that come after it, however far, each after those that it depends on.
func (s *Survey) below(root string) (order []*Workflow) {
	followers := map[string][]string{}
	for _, name := range s.Scheduled() {
		for _, up := range s.Workflow(name).Upstreams {
			followers[up] = append(followers[up], name)
		}
	}
	seen := map[string]bool{}
	var visit func(string)
	visit = func(name string) {
		if !seen[name] {
			seen[name] = true
			for _, follower := range slices.Backward(followers[name]) {
				visit(follower)
			}
			order = append(order, s.Workflow(name))
		}
	}
	visit(root)
	slices.Reverse(order)
	return order
}

// rangeOf returns the span that has the slots of a timeline which the plan may take in.
func (p *planner) rangeOf(t *Timeline) (span store.Span) {
	if t.Workflow.Name == p.Workflow {
		span = store.Span{Start: p.From - 1, End: p.To}
	} else {
		for _, name := range t.Workflow.Upstreams {
			span = span.Hull(p.spans[name])
		}
		if span.End != 0 {
			span.End = cmp.Or(t.Next(span.End-1), span.End)
		}
	}
	if p.Downstream && span.End != 0 && t.NeedsOf(0).Past {
		span.End = p.Now
	}
	span.End = min(span.End, p.Now)
	return span
}

func (p *planner) walk(t *Timeline) {
	within, name := p.rangeOf(t), t.Workflow.Name
	first := t.Next(within.Start)
	if within.End <= within.Start || first == 0 {
		return
	}
	p.Focus = store.Span{Start: t.SpanOf(first).Opens() - 1, End: within.End}
	ledger, reached := p.Ledger(t, p.Focus), map[store.Time]store.Time{}
	p.reached[t] = reached
	for span := range t.Spans(within) {
		asked := name == p.Workflow && span.End <= p.To
		depends, changedAt := p.follows(t, span)
		if !asked && !depends {
			continue
		}
		step := p.decide(t, span, asked, changedAt)
		if step.Span = span; step.Start {
			step.Span = p.again(t, ledger, span, reached)
		} else if step.Run != nil && p.made(step.Run) {
			step.Span = step.Run.Span
		}
		reached[span.End] = p.changedAt(step)
		if step.Span != span {
			for slot := range t.Slots(step.Span) {
				reached[slot] = reached[span.End]
			}
		}
		p.spans[name] = p.spans[name].Hull(store.Span{Start: step.Span.Opens(), End: span.End})
		if p.steps = append(p.steps, step); len(p.steps) > p.limit || p.err != nil {
			return
		}
	}
}

func (p *planner) changedAt(step Step) store.Time {
	switch run := step.Run; {
	case step.Start || run != nil && !run.Status.Ended():
		return toCome
	case run != nil && p.made(run):
		return run.FinishedAt
	}
	return 0
}

// again is [Ledger.Again], which need not reach back if the plan runs the slot before.
func (p *planner) again(t *Timeline, ledger *Ledger, span store.Span, reached map[store.Time]store.Time) store.Span {
	wider := ledger.Again(span)
	if reached[span.Start] != 0 || wider == span {
		return span
	}
	return p.Ledger(t, wider).Again(span)
}

// follows reports whether a span depends on a slot that the plan has taken in, and when the last of those got new data.
func (p *planner) follows(t *Timeline, span store.Span) (depends bool, changedAt store.Time) {
	// A repair must not leave stale the slots after those that it runs.
	if !p.Downstream && !p.Repair {
		return false, 0
	}
	note := func(up *Timeline, slot store.Time) {
		at, is := p.reached[up][slot]
		depends, changedAt = depends || is, max(changedAt, at)
	}
	needs := t.NeedsOf(span.End)
	if needs.Past {
		note(t, span.Start)
	}
	for _, name := range needs.Upstreams {
		for _, up := range p.Survey.Workflow(name).Timelines {
			if p.reached[up] != nil {
				for slot := range up.Slots(span) {
					note(up, slot)
				}
			}
		}
	}
	return depends, changedAt
}

func (p *planner) made(run *store.Cover) bool { return p.id != 0 && int64(run.BackfillID) == p.id }

// decide takes a slot that was asked for or else is below one, and when what it depends on got new data.
func (p *planner) decide(t *Timeline, span store.Span, asked bool, changedAt store.Time) Step {
	ledger := p.Ledger(t, span)
	step := Step{Timeline: t, Before: ledger.RunsOf(span.End), Run: ledger.At(span.End)}
	if i := slices.IndexFunc(step.Before, p.made); i >= 0 {
		step.Run = step.Before[i]
		return step
	}
	// With no run of its own a slot may be in the interval of a later one, which is enough unless it is asked for.
	own := len(step.Before) > 0
	// Before a backfill that was cut short goes on, something else may have run the slot with the new data.
	changes := changedAt == toCome || step.Run != nil && step.Run.BeganAt != 0 && step.Run.BeganAt < changedAt
	switch run := step.Run; {
	case run == nil || asked && !own && !p.Repair:
		step.Start = true
	case !run.Status.Ended():
		// One that still waits for data will get what is new.
		step.Start = changes && (run.Hold != store.ForData || p.goesTooSoon(t, span, run))
	case run.Status != job.Succeeded || changes || asked && (p.Rerun || ledger.hasFailure(span)):
		step.Start = true
	default:
		step.Start = (p.Repair || !asked) && p.isStale(t, span, run)
	}
	if step.Start {
		step.Run = nil
	}
	return step
}

// goesTooSoon reports whether a span depends on the slot before it, which has another run to come,
// and a waiting run will not wait for that because its interval begins elsewhere.
func (p *planner) goesTooSoon(t *Timeline, span store.Span, run *store.Cover) bool {
	if !t.NeedsOf(span.End).Past || run.Start == span.Start {
		return false
	}
	before, last := store.Span{End: span.Start}, len(p.steps)-1
	return last >= 0 && p.steps[last].Timeline == t && p.steps[last].Start ||
		slices.ContainsFunc(p.Ledger(t, before).Unfinished(before), func(c *store.Cover) bool { return c.RunID != run.RunID })
}
