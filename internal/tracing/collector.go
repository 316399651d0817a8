package tracing

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/workflowd/workflowd/internal/basic/outbound"
)

const (
	grpcMethod = "opentelemetry.proto.collector.trace.v1.TraceService/Export"
	// grpcPrefix is the size of what comes before a message: a flag and a length.
	grpcPrefix = 5
)

// collector is an OTLP receiver.
type collector struct {
	url        *url.URL
	header     http.Header
	grpc, gzip bool
	client     *http.Client
}

func newClient(trust *tls.Config, grpc bool, timeout time.Duration) *http.Client {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(!grpc)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(grpc)
	transport := &http.Transport{TLSClientConfig: trust, Protocols: protocols, HTTP2: &http.HTTP2Config{SendPingTimeout: 5 * time.Minute}}
	if !grpc {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return &http.Client{Transport: transport, Timeout: timeout, CheckRedirect: outbound.NoRedirects}
}

// failure is why a request was not taken. It has none of the collector's text, which may repeat the headers.
type failure struct {
	error
	// passing is true if the same request may be taken later, though not before wait.
	passing bool
	wait    time.Duration
	// rejected, unless zero, counts the spans that were refused of a request that was taken otherwise.
	rejected int
}

// The statuses after which OTLP has a request repeated.
var (
	passingHTTP = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	passingGRPC = []string{"1", "4", "10", "11", "14", "15"}
)

// send makes one request of an encoded message.
func (c *collector) send(ctx context.Context, message []byte) *failure {
	request, err := c.request(ctx, message)
	if err != nil {
		return &failure{error: err}
	}
	response, err := c.client.Do(request)
	if err != nil {
		return &failure{error: outbound.WithoutURL(err), passing: true}
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // If it is cut short, the lack of trailers is an error below.
	if code := response.StatusCode; code/100 != 2 {
		err := fmt.Errorf("it answered %d %s", code, http.StatusText(code))
		return &failure{error: err, passing: slices.Contains(passingHTTP, code), wait: outbound.RetryAfter(response.Header, time.Hour)}
	}
	if status := cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status")); c.grpc && status != "0" {
		return &failure{error: fmt.Errorf("it answered with the gRPC status %.4q", status), passing: slices.Contains(passingGRPC, status)}
	}
	if c.grpc {
		answer = answer[min(grpcPrefix, len(answer)):]
	}
	if rejected := rejectedIn(answer); rejected > 0 {
		return &failure{error: fmt.Errorf("it rejected %d spans of a request", rejected), rejected: rejected}
	}
	return nil
}

// rejectedIn reads partial_success.rejected_spans, which are each their message's first field.
// The collector's own types would link gRPC, so two well-known ones of that shape stand in.
func rejectedIn(answer []byte) int {
	var partialSuccess wrapperspb.BytesValue
	var rejectedSpans wrapperspb.Int64Value
	if proto.Unmarshal(answer, &partialSuccess) != nil || proto.Unmarshal(partialSuccess.Value, &rejectedSpans) != nil {
		return 0
	}
	return int(rejectedSpans.Value)
}

func (c *collector) request(ctx context.Context, body []byte) (*http.Request, error) {
	header, encoding, compressed := c.header.Clone(), "Content-Encoding", byte(0)
	if c.gzip {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(body) // A buffer takes all.
		_ = w.Close()
		body, compressed = packed.Bytes(), 1
	}
	header.Set("Content-Type", "application/x-protobuf")
	if c.grpc {
		// A call with one message is an HTTP/2 request whose body has a prefix.
		body, encoding = append(binary.BigEndian.AppendUint32([]byte{compressed}, uint32(len(body))), body...), "Grpc-Encoding"
		header.Set("Content-Type", "application/grpc")
		header.Set("Te", "trailers")
	}
	if c.gzip {
		header.Set(encoding, "gzip")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err == nil {
		request.Header = header
	}
	return request, err
}
