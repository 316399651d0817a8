// Package otlptest is an OTLP receiver for tests.
package otlptest

import (
	"compress/gzip"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Span is one that was received, with its ids in hexadecimal.
type Span struct {
	Name, Trace, ID, Parent, Error string
	Start, End                     time.Time
	// Attributes has the resource's too.
	Attributes map[string]string
	// Path and Header are those of its request.
	Path   string
	Header http.Header
}

// Receiver takes OTLP over HTTP and gRPC on a loopback port.
type Receiver struct {
	URL string
	t   testing.TB
	// arrived has an element after each request.
	arrived chan struct{}

	mu       sync.Mutex
	refusals []int
	spans    []Span
}

// Start returns a receiver that answers its first requests with some HTTP statuses, and takes the rest.
func Start(t testing.TB, refusals ...int) *Receiver {
	r := &Receiver{t: t, refusals: refusals, arrived: make(chan struct{}, 1)}
	r.URL = Serve(t, r.serve)
	return r
}

// Serve returns the URL of a server that speaks HTTP/1 and, as gRPC needs, HTTP/2.
func Serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func (r *Receiver) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() {
		select {
		case r.arrived <- struct{}{}:
		default:
		}
	}()
	if len(r.refusals) > 0 {
		w.WriteHeader(r.refusals[0])
		r.refusals = r.refusals[1:]
		return
	}
	data, err := decode(request)
	if err != nil {
		r.t.Errorf("a request cannot be read: %v", err)
	}
	for _, resource := range data.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				r.spans = append(r.spans, Span{
					s.Name, hex.EncodeToString(s.TraceId), hex.EncodeToString(s.SpanId), hex.EncodeToString(s.ParentSpanId), s.Status.GetMessage(),
					time.Unix(0, int64(s.StartTimeUnixNano)), time.Unix(0, int64(s.EndTimeUnixNano)),
					texts(slices.Concat(resource.Resource.Attributes, s.Attributes)), request.URL.Path, request.Header,
				})
			}
		}
	}
	w.Header().Set("Grpc-Status", "0")
}

func decode(request *http.Request) (data *tracepb.TracesData, err error) {
	data = &tracepb.TracesData{}
	body, encoding := io.Reader(request.Body), request.Header.Get("Content-Encoding")
	if request.Header.Get("Content-Type") == "application/grpc" && request.ProtoMajor == 2 {
		const prefix = 5
		_, err = io.CopyN(io.Discard, body, prefix)
		encoding = request.Header.Get("Grpc-Encoding")
	}
	if err == nil && encoding == "gzip" {
		body, err = gzip.NewReader(body)
	}
	if err != nil {
		return data, err
	}
	message, err := io.ReadAll(body)
	if err != nil {
		return data, err
	}
	return data, proto.Unmarshal(message, data)
}

func texts(attributes []*commonpb.KeyValue) map[string]string {
	all := map[string]string{}
	for _, a := range attributes {
		if all[a.Key] = a.Value.GetStringValue(); a.Value.GetIntValue() != 0 {
			all[a.Key] = strconv.FormatInt(a.Value.GetIntValue(), 10)
		}
	}
	return all
}

// Spans returns those that have come.
func (r *Receiver) Spans() []Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.spans)
}

// Await returns the spans once there are at least n.
func (r *Receiver) Await(n int) []Span {
	r.t.Helper()
	for giveUp := time.After(time.Minute); len(r.Spans()) < n; {
		select {
		case <-r.arrived:
		case <-giveUp:
			r.t.Fatalf("only %d of %d spans came: %+v", len(r.Spans()), n, r.Spans())
		}
	}
	return r.Spans()
}
