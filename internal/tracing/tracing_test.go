package tracing

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/internal/tracing/otlptest"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

const caller = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

// open takes settings without their "OTEL_". The log may be read once the tracer is closed.
func open(t *testing.T, settings ...string) (*Tracer, *bytes.Buffer) {
	env := map[string]string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		env["OTEL_"+name] = value
	}
	log := new(bytes.Buffer)
	tracer := New(func(name string) string { return env[name] }, slog.New(slog.NewTextHandler(log, nil)))
	t.Cleanup(tracer.Close)
	return tracer, log
}

func at(url string) string { return "EXPORTER_OTLP_ENDPOINT=" + url }

func admit(tracer *Tracer, nonce int, parent string) *store.Run {
	row := &store.Run{Workflow: "w", Status: job.Succeeded, Nonce: fmt.Sprint(nonce), TraceParent: store.Text(parent), CreatedAt: 1, FinishedAt: 2}
	tracer.Admit(row)
	return row
}

func TestTracesAreOffUnlessAskedFor(t *testing.T) {
	endpoint := at(otlptest.Start(t).URL)
	for _, settings := range [][]string{nil, {"SERVICE_NAME=x"}, {endpoint, "SDK_DISABLED=TRUE"}, {endpoint, "TRACES_EXPORTER=none"}} {
		tracer, log := open(t, settings...)
		if row := admit(tracer, 0, caller); tracer != nil || row.TraceParent != "" || tracer.Wants(row) || log.Len() > 0 {
			t.Errorf("with %q a run has the parent %q, and the log says %q", settings, row.TraceParent, log)
		}
	}
}

func TestAWrongSettingIsNamedWithoutACredential(t *testing.T) {
	endpoint := at(otlptest.Start(t).URL)
	for _, setting := range []string{
		"EXPORTER_OTLP_ENDPOINT=me:hunter2@127.0.0.1", "EXPORTER_OTLP_HEADERS=Authorization: hunter2", "EXPORTER_OTLP_TRACES_HEADERS=a=hunter2%0A",
		"EXPORTER_OTLP_PROTOCOL=udp", "EXPORTER_OTLP_TIMEOUT=5s", "EXPORTER_OTLP_COMPRESSION=zip", "EXPORTER_OTLP_CERTIFICATE=doc.go",
		"EXPORTER_OTLP_CLIENT_KEY=doc.go", "TRACES_SAMPLER=half", "TRACES_SAMPLER_ARG=NaN", "RESOURCE_ATTRIBUTES=a",
	} {
		tracer, log := open(t, endpoint, "TRACES_SAMPLER=traceidratio", setting)
		if name, _, _ := strings.Cut(setting, "="); tracer != nil || !strings.Contains(log.String(), name) || strings.Contains(log.String(), "hunter2") {
			t.Errorf("with %s the log says: %s", setting, log)
		}
	}
}

func TestSamplers(t *testing.T) {
	endpoint, unsampled := at(otlptest.Start(t).URL), strings.TrimSuffix(caller, "1")+"0"
	for _, c := range []struct {
		sampler, parent string
		least, most     int
	}{
		{"", "", 1000, 1000}, {"", unsampled, 0, 0}, {"always_on", unsampled, 1000, 1000}, {"always_off", caller, 0, 0},
		{"parentbased_always_off", caller, 1000, 1000}, {"parentbased_always_off", "", 0, 0}, {"parentbased_traceidratio", "", 200, 300},
	} {
		tracer, _ := open(t, endpoint, "TRACES_SAMPLER="+c.sampler, "TRACES_SAMPLER_ARG=0.25")
		kept := 0
		for i := range 1000 {
			if tracer.Wants(admit(tracer, i, c.parent)) {
				kept++
			}
		}
		if kept < c.least || kept > c.most {
			t.Errorf("%+v kept %d runs", c, kept)
		}
	}
}

func TestOnlyAValidParentIsAdopted(t *testing.T) {
	tracer, _ := open(t, at(otlptest.Start(t).URL))
	for parent, valid := range map[string]bool{
		caller: true, "01" + caller[2:] + "-more": true, caller[:54] + "3": true,
		caller + "-more": false, "ff" + caller[2:]: false, strings.ToUpper(caller): false, caller + "\n": false, "\x00": false,
		caller[:36] + "0000000000000000-01": false, "00-" + strings.Repeat("0", 32) + caller[35:]: false,
	} {
		if row := admit(tracer, 0, parent); valid != (row.TraceParent == caller) || !valid && parseParent(string(row.TraceParent)).Span != (spanID{}) || !tracer.Wants(row) {
			t.Errorf("%q gave %q", parent, row.TraceParent)
		}
	}
}

func TestEachProtocolReachesItsPath(t *testing.T) {
	for path, settings := range map[string][]string{
		"/base/v1/traces": {"EXPORTER_OTLP_ENDPOINT=http://HOST/base/"},
		"/exact":          {"EXPORTER_OTLP_TRACES_ENDPOINT=http://HOST/exact", "EXPORTER_OTLP_COMPRESSION=gzip"},
		"/" + grpcMethod:  {"EXPORTER_OTLP_ENDPOINT=HOST", "EXPORTER_OTLP_PROTOCOL=grpc", "EXPORTER_OTLP_INSECURE=true", "EXPORTER_OTLP_COMPRESSION=gzip"},
	} {
		receiver := otlptest.Start(t)
		settings[0] = strings.Replace(settings[0], "HOST", strings.TrimPrefix(receiver.URL, "http://"), 1)
		tracer, log := open(t, append(settings, "EXPORTER_OTLP_HEADERS=a=1, Authorization = Basic%20a+b==", "RESOURCE_ATTRIBUTES=service.name=mine,team=a%2Cb")...)
		tracer.Send(RunSpan(admit(tracer, 0, caller)))
		tracer.Close()
		s := receiver.Await(1)[0]
		if s.Path != path || s.Header.Get("Authorization") != "Basic a+b==" || s.Attributes["service.name"] != "mine" || s.Attributes["team"] != "a,b" || log.Len() > 0 {
			t.Errorf("%q sent %+v, and logged %q", settings, s, log)
		}
	}
}

func TestOnlyAPassingRefusalIsTriedAgain(t *testing.T) {
	t.Parallel()
	receiver := otlptest.Start(t, http.StatusBadRequest, http.StatusServiceUnavailable)
	tracer, log := open(t, at(receiver.URL))
	for i := range batchSpans + 3 {
		tracer.Send(RunSpan(admit(tracer, i, "")))
	}
	receiver.Await(3)
	if tracer.Close(); len(receiver.Spans()) != 3 || !strings.Contains(log.String(), "spans=512") {
		t.Errorf("%d spans came, and the log says: %s", len(receiver.Spans()), log)
	}
}

func TestSpansThatAreRejectedOfARequestCountAsLost(t *testing.T) {
	t.Parallel()
	// It is {partial_success: {rejected_spans: 2, error_message: "old"}}.
	const answer = "\x0a\x07\x08\x02\x12\x03old"
	for protocol, body := range map[string]string{"http/protobuf": answer, "grpc": "\x00\x00\x00\x00\x09" + answer} {
		server := otlptest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Grpc-Status", "0")
			_, _ = w.Write([]byte(body))
		})
		tracer, log := open(t, at(server), "EXPORTER_OTLP_PROTOCOL="+protocol)
		tracer.queue.spans = slices.Repeat([]Span{RunSpan(admit(tracer, 0, ""))}, 5)
		if tracer.Close(); !strings.Contains(log.String(), "rejected 2 spans") || !strings.Contains(log.String(), " spans=2\n") {
			t.Errorf("over %s the log says: %s", protocol, log)
		}
	}
}

func TestHeadersDoNotFollowARedirect(t *testing.T) {
	elsewhere := otlptest.Start(t)
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	tracer, log := open(t, at(server.URL))
	tracer.Send(RunSpan(admit(tracer, 0, "")))
	if tracer.Close(); len(elsewhere.Spans()) > 0 || !strings.Contains(log.String(), "307") {
		t.Errorf("%d spans went elsewhere, and the log says: %s", len(elsewhere.Spans()), log)
	}
}

func TestASilentCollectorHoldsUpNothingAndBoundsMemory(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	tracer, log := open(t, at("http://"+silent.Addr().String()), "EXPORTER_OTLP_TIMEOUT=0")
	row := admit(tracer, 0, "")
	row.Error = store.Text(strings.Repeat("é", 16<<10))
	span := RunSpan(row)
	for range 20_000 {
		tracer.Send(span)
	}
	if queued := tracer.queue.len(); queued*causeBytes > 2*queueBytes || len(span.cause) > causeBytes+100 {
		t.Errorf("%d spans wait, each with %d bytes of error", queued, len(span.cause))
	}
	if tracer.Close(); !strings.Contains(log.String(), "spans=20000") {
		t.Errorf("the log says: %s", log)
	}
}
