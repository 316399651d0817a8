package api

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/serve/auth"
)

// cramped gives the rig a server with room for few connections, any quiet one of which may be closed at once.
func cramped(t *testing.T, connections int) *rig {
	r := newRig(t, t.TempDir()+"/w.db", config.Config{}, quick("quick"))
	options := r.server.options
	options.MaxConnections = connections
	server, listener := New(options), must(net.Listen("tcp", "127.0.0.1:0"))
	server.conns.quietFor, r.url = 0, "http://"+listener.Addr().String()
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		if err := errors.Join(server.Shutdown(t.Context()), <-served); err != nil {
			t.Error(err)
		}
	})
	return r
}

func TestStreamsLeaveRoomForEverythingElse(t *testing.T) {
	r := cramped(t, 32)
	other := r.token("other", auth.ReadOnly, "")
	for range 23 {
		r.listen(adminToken, "/events").until("ready")
	}
	for range 64 {
		if refusal := r.api("GET /events", "").want(http.StatusTooManyRequests, "no room", "open files"); refusal.header.Get("Retry-After") == "" {
			t.Fatal("no Retry-After")
		}
	}
	r.as("", "GET /healthz", "").want(http.StatusOK)
	r.api("POST /workflows/quick/runs", "").want(http.StatusCreated)
	r.api("GET /runs/1/wait", "").want(http.StatusOK, "succeeded")
	r.listen(other, "/events").until("ready")
}

func TestQuietConnectionsMakeWayForRequests(t *testing.T) {
	const limit, asked = 8, 40
	r := cramped(t, limit)
	stream := r.listen(adminToken, "/events")
	var silent []net.Conn
	for range asked {
		conn := must(net.Dial("tcp", strings.TrimPrefix(r.url, "http://")))
		defer conn.Close()
		silent = append(silent, conn)
	}
	r.as("", "GET /healthz", "").want(http.StatusOK)
	for i, conn := range silent[:asked-limit+2] {
		_ = conn.SetReadDeadline(time.Now().Add(headerTimeout / 2))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Fatalf("connection %d: %v", i, err)
		}
	}
	r.start("quick")
	stream.until("run_ended")
}
