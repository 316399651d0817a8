package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/auth"
	"github.com/workflowd/workflowd/internal/reload"
)

const defaultAddress = "127.0.0.1:8420"

// listening is the flags that say where and how to serve.
type listening struct{ address, certificate, privateKey nonEmpty }

// server is a node's API and UI. A nil one, that of a node which does not listen, does nothing.
type server struct {
	listening
	listener net.Listener
	url      string
	// tokenFile holds token, unless that came from the environment.
	token, tokenFile string
	keyPair          atomic.Pointer[tls.Certificate]
	http             *http.Server
	// failed gets the error, if it stops serving by itself.
	failed chan error
}

// bind takes the address. Until [server.serve], clients wait in its backlog.
func (l listening) bind() (s *server, err error) {
	s = &server{listening: l, token: strings.TrimSpace(os.Getenv(tokenVariable)), failed: make(chan error, 1)}
	address, err := net.ResolveTCPAddr("tcp", string(l.address))
	if err != nil {
		return nil, badInputf("--listen takes a host and a port, as in %s: %w", defaultAddress, err)
	}
	if err := s.loadCertificate(); err != nil {
		return nil, badInput(err)
	}
	if s.listener, err = net.ListenTCP("tcp", address); errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use; if another workflowd is running there, start runs on it with \"workflowd start\", "+
			"or choose another address with --listen", l.address)
	} else if err != nil {
		return nil, err
	}
	bound := s.listener.Addr().String()
	if s.url = "http://" + auth.ReachedAt(bound); l.certificate != "" {
		s.url = "https://" + auth.ReachedAt(bound)
	}
	if s.token == "" {
		if s.token, s.tokenFile, err = auth.EnsureTokenFile(bound); err != nil {
			return nil, errors.Join(err, s.listener.Close())
		}
	}
	return s, nil
}

func (s *server) loadCertificate() error {
	if s.certificate == "" {
		return nil
	}
	keyPair, err := tls.LoadX509KeyPair(string(s.certificate), string(s.privateKey))
	if err != nil {
		return fmt.Errorf("--tls-cert %s and --tls-key %s: %w", s.certificate, s.privateKey, err)
	}
	s.keyPair.Store(&keyPair)
	return nil
}

// exposed reports whether other machines can reach it without TLS.
func (s *server) exposed() bool {
	return s.certificate == "" && !s.listener.Addr().(*net.TCPAddr).IP.IsLoopback()
}

// prepare comes before the scheduler's start, so that the metrics miss nothing.
func (s *server) prepare(scheduler *engine.Scheduler, log *slog.Logger, files *reload.Files) error {
	if s == nil {
		return nil
	}
	return errors.ErrUnsupported
}

func (s *server) serve() {
	if s == nil {
		return
	}
	go func() {
		if s.certificate == "" {
			s.failed <- s.http.Serve(s.listener)
			return
		}
		s.http.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.keyPair.Load(), nil }}
		s.failed <- s.http.ServeTLS(s.listener, "", "")
	}()
}

// close gives the last answers a moment to leave. Its errors would change nothing.
func (s *server) close() {
	if s == nil {
		return
	}
	if s.http != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = s.http.Shutdown(ctx), s.http.Close()
	}
	// No later daemon is likely to have the port that this one happened to get.
	if s.tokenFile != "" && strings.HasSuffix(string(s.address), ":0") {
		_ = os.Remove(s.tokenFile)
	}
	_ = s.listener.Close()
}
