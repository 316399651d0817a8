package job

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
)

// None is the data or output of a job that has none.
type None struct{}

// Typed makes a job body of an ordinary function. Its argument is the job's
// [Data], and what it returns is stored as JSON.
func Typed[D, O any](fn func(context.Context, D) (O, error)) Func {
	return body(Data[D], fn)
}

// body joins the reading of a job's argument, the call, and the encoding of its output.
func body[I, O any](read func(context.Context) (I, error), fn func(context.Context, I) (O, error)) Func {
	return func(ctx context.Context) (json.RawMessage, error) {
		in, err := read(ctx)
		if err != nil {
			return nil, err
		}
		out, err := fn(ctx, in)
		if err != nil {
			return nil, err
		}
		return encodeOutput(out)
	}
}

func encodeOutput[O any](out O) (json.RawMessage, error) {
	t := reflect.TypeFor[O]()
	if t == reflect.TypeFor[None]() {
		return nil, nil
	}
	if hidden := hiddenStruct(t); hidden != nil {
		return nil, Permanent(fmt.Errorf("the output would be stored empty, since %s has no exported field; export its fields", hidden))
	}
	text, err := marshal(out)
	if err != nil {
		return nil, Permanent(fmt.Errorf("the output is not JSON: %w", err))
	}
	// A nil slice is an empty list, which for_each accepts and null is not.
	if t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8 && isNull(text) {
		return json.RawMessage("[]"), nil
	}
	return text, nil
}

// hiddenStruct returns the struct that t is or holds, if JSON would keep none of its fields.
func hiddenStruct(t reflect.Type) reflect.Type {
	for seen := map[reflect.Type]bool{}; !seen[t] && !hasOwnEncoding(t); t = t.Elem() {
		switch seen[t] = true; t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			continue
		case reflect.Struct:
			if t.NumField() > 0 && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported) {
				return t
			}
		}
		break
	}
	return nil
}

// Builder wires a workflow whose params are a P. Set the workflow's options on
// its embedded [Workflow], and register that.
type Builder[P any] struct{ *Workflow }

// NewWorkflow starts a workflow with the params of [ParamsOf]. Use [None] for no params.
func NewWorkflow[P any](name string, defaults P) *Builder[P] {
	return &Builder[P]{&Workflow{Name: name, Params: ParamsOf(defaults)}}
}

// Input is the run's params, for a job to take as its argument.
func (*Builder[P]) Input() Ref[P] { return Ref[P]{} }

// Ref stands for the output of a job, of type T, or for the run's params.
type Ref[T any] struct{ job string }

// RefTo stands for the output of a job that was added by other means, such as a
// command added with [Workflow.Add].
func RefTo[T any](job string) Ref[T] { return Ref[T]{job} }

// Name is the name of the job.
func (r Ref[T]) Name() string { return r.job }

// read returns the value that r stands for. A run keeps the graph that it
// started with, so where that graph has no edge from r's job, the edge in the
// same position is read.
func (r Ref[T]) read(ctx context.Context, position int) (value T, err error) {
	if r.job == "" {
		return Data[T](ctx)
	}
	a, err := FromContext(ctx)
	if err != nil {
		return value, err
	}
	needs, from := a.Needs(), r.job
	if position < len(needs) && needs[position] != from && !slices.Contains(needs, from) {
		from = needs[position]
	}
	return Input[T](ctx, from)
}

func add[O any](w *Workflow, j Job, opts []Option) Ref[O] {
	j.Needs = slices.DeleteFunc(j.Needs, func(name string) bool { return name == "" })
	w.Add(j, opts...)
	return Ref[O]{j.Name}
}

// Then adds a job that takes one input.
func Then[P, I, O any](w *Builder[P], name string, in Ref[I], fn func(context.Context, I) (O, error), opts ...Option) Ref[O] {
	read := func(ctx context.Context) (I, error) { return in.read(ctx, 0) }
	return add[O](w.Workflow, Job{Name: name, Needs: []string{in.job}, Func: body(read, fn)}, opts)
}

// Join adds a job that takes two inputs.
func Join[P, A, B, O any](w *Builder[P], name string, a Ref[A], b Ref[B], fn func(context.Context, A, B) (O, error), opts ...Option) Ref[O] {
	positionOfB := min(len(a.job), 1)
	readA := func(ctx context.Context) (A, error) { return a.read(ctx, 0) }
	call := func(ctx context.Context, first A) (out O, err error) {
		second, err := b.read(ctx, positionOfB)
		if err != nil {
			return out, err
		}
		return fn(ctx, first, second)
	}
	return add[O](w.Workflow, Job{Name: name, Needs: []string{a.job, b.job}, Func: body(readA, call)}, opts)
}

// Gather adds a job that takes any number of inputs of one type. Under a rule
// that lets it run after failures or skips, it gets the outputs of the jobs that
// succeeded.
func Gather[P, I, O any](w *Builder[P], name string, ins []Ref[I], fn func(context.Context, []I) (O, error), opts ...Option) Ref[O] {
	needs := make([]string, len(ins))
	gathered := make(map[string]bool, len(ins))
	for i, in := range ins {
		needs[i], gathered[in.job] = in.job, true
	}
	read := func(ctx context.Context) ([]I, error) { return gather[I](ctx, gathered) }
	return add[O](w.Workflow, Job{Name: name, Needs: needs, Func: body(read, fn)}, opts)
}

func gather[I any](ctx context.Context, gathered map[string]bool) ([]I, error) {
	a, err := FromContext(ctx)
	if err != nil {
		return nil, err
	}
	values := make([]I, 0, len(gathered))
	for _, job := range a.Needs() {
		if !gathered[job] {
			continue
		}
		result, err := a.Upstream(ctx, job)
		if err != nil {
			return nil, err
		}
		if result.Status != Succeeded {
			continue
		}
		value, err := Output[I](result)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// ForEach adds a job that runs once for each element of a job's output, and
// collects the outputs in order.
func ForEach[P, I, O any](w *Builder[P], name string, list Ref[[]I], fn func(context.Context, I) (O, error), opts ...Option) Ref[[]O] {
	return add[[]O](w.Workflow, Job{Name: name, ForEach: list.job, Func: body(Item[I], fn)}, opts)
}

// Await adds a job that waits for a signal, whose data is a T.
func Await[T, P any](w *Builder[P], name, signal string, opts ...Option) Ref[T] {
	return add[T](w.Workflow, Job{Name: name, Signal: signal}, opts)
}

// Child adds a job that runs another workflow. Its output has the outputs of the
// child's last jobs, by name.
func Child[P any](w *Builder[P], name, workflow string, opts ...Option) Ref[Values] {
	return add[Values](w.Workflow, Job{Name: name, Workflow: workflow}, opts)
}
