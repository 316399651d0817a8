package tracing

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/workflowd/workflowd/internal/basic/bell"
	"github.com/workflowd/workflowd/store"
)

const (
	// gathering is how long spans wait for others, and so about what a crash loses.
	gathering  = 200 * time.Millisecond
	longestNap = 30 * time.Second
	// lastChance is how long a shutdown waits for the collector.
	lastChance = 2 * time.Second
)

// Tracer decides which runs are traced, and sends their spans. A nil one traces none.
type Tracer struct {
	log       *slog.Logger
	sampler   sampler
	resource  *resourcepb.Resource
	collector *collector
	secrets   []string

	queue queue
	// closing is closed by stop, and abandon ends the request in hand.
	closing <-chan struct{}
	stop    context.CancelFunc
	abandon context.CancelFunc
	sending sync.WaitGroup
}

// New returns nil unless the environment asks for traces. As OpenTelemetry has it, a
// wrong setting is logged and does not stop the program.
func New(getenv func(string) string, log *slog.Logger) *Tracer {
	env := variables(getenv)
	if !env.enabled() {
		return nil
	}
	sampler, samplerErr := env.sampler()
	attributes, resourceErr := env.resource()
	collector, err := env.collector(log)
	if err = errors.Join(samplerErr, resourceErr, err); err != nil {
		log.Error("traces are off", "error", err)
		return nil
	}
	t := &Tracer{
		log: log, sampler: sampler, resource: &resourcepb.Resource{}, collector: collector,
		secrets: []string{getenv("OTEL_EXPORTER_OTLP_HEADERS"), getenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS")},
		queue:   queue{news: bell.New()},
	}
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		t.resource.Attributes = append(t.resource.Attributes, word(key, attributes[key]))
	}
	open, stop := context.WithCancel(context.Background())
	ctx, abandon := context.WithCancelCause(context.Background())
	t.closing, t.stop, t.abandon = open.Done(), stop, func() { abandon(errors.New("it did not answer before the shutdown")) }
	t.sending.Go(func() { t.run(ctx) })
	return t
}

// Secrets returns the credentials that it was given.
func (t *Tracer) Secrets() []string {
	if t == nil {
		return nil
	}
	return t.secrets
}

// Admit gives a new run its place in a trace, and decides whether that is sampled.
// The row comes with its caller's traceparent, if it has one.
func (t *Tracer) Admit(row *store.Run) {
	switch {
	case row.ParentID != 0:
		// A family is traced whole or not at all.
	case t == nil:
		row.TraceParent = ""
	default:
		p := parseParent(string(row.TraceParent))
		if !p.canAdopt() {
			p = Parent{Trace: [16]byte(derive("trace %s %d", row.Nonce, row.CreatedAt))}
		}
		p.Sampled = t.sampler.samples(p)
		row.TraceParent = store.Text(p.String())
	}
}

// Wants reports whether a run's spans are to be sent.
func (t *Tracer) Wants(row *store.Run) bool {
	const sampledFlags = "-01"
	return t != nil && strings.HasSuffix(string(row.TraceParent), sampledFlags)
}

// Send queues a span, or drops it if too many wait. It never blocks.
func (t *Tracer) Send(s Span) { t.queue.add(s) }

// Close sends what it soon can of the queue.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	t.stop()
	defer time.AfterFunc(lastChance, t.abandon).Stop()
	t.sending.Wait()
	t.abandon()
	t.collector.client.CloseIdleConnections()
	if lost := t.queue.takeDropped() + t.queue.len(); lost > 0 {
		t.log.Warn("some spans were not sent", "spans", lost)
	}
}

func (t *Tracer) run(ctx context.Context) {
	var failing bool
	for nap, last := gathering, false; !last; {
		select {
		case <-t.queue.news:
		case <-t.closing:
		}
		select {
		case <-time.After(nap):
		case <-t.closing:
			last = true
		}
		sent, f := t.flush(ctx)
		switch {
		case f != nil && !failing:
			t.log.Warn("the collector does not take traces", "collector", t.collector.url.Host, "error", f.error)
			failing = true
		case f == nil && sent:
			if dropped := t.queue.takeDropped(); failing || dropped > 0 {
				t.log.Warn("the collector has caught up", "lost_spans", dropped)
			}
			failing = false
		}
		if f == nil || !f.passing {
			nap = gathering
			continue
		}
		nap = max(min(2*nap, longestNap), f.wait)
		t.queue.news.Ring()
	}
}

// flush sends batches until none is left, or one has to be sent again later.
func (t *Tracer) flush(ctx context.Context) (sent bool, last *failure) {
	for batch := t.queue.first(); len(batch) > 0; batch = t.queue.first() {
		lost := 0
		if f := t.export(ctx, batch); f != nil {
			if last = f; f.passing {
				break
			}
			lost = min(cmp.Or(f.rejected, len(batch)), len(batch))
		}
		t.queue.remove(batch, lost)
		if sent = true; len(batch) < batchSpans {
			break // What has come meanwhile has been announced, and may gather.
		}
	}
	return sent, last
}

func (t *Tracer) export(ctx context.Context, batch []Span) *failure {
	scope := &tracepb.ScopeSpans{Scope: &commonpb.InstrumentationScope{Name: "workflowd"}}
	for i := range batch {
		scope.Spans = append(scope.Spans, batch[i].message())
	}
	// TracesData is encoded as the collector's request is, whose package would link gRPC.
	message, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{Resource: t.resource, ScopeSpans: []*tracepb.ScopeSpans{scope}}}})
	if err != nil {
		return &failure{error: err}
	}
	return t.collector.send(ctx, message)
}
