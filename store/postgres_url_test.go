package store

import (
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/workflowd/workflowd/internal/testdb"
)

func TestLibpqParametersConnect(t *testing.T) {
	db := withOneRun(t, testdb.Postgres(t))
	for parameters := range strings.FieldsSeq(`keepalives=0 keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3
		tcp_user_timeout=9000 gssencmode=disable gssencmode=prefer gsslib=gssapi gssdelegation=0 krbsrvname=postgres
		load_balance_hosts=random load_balance_hosts=disable client_encoding=auto replication=false hostaddr= requirepeer=
		sslcompression=0 requiressl=1 sslsni=0 sslcrl=unused.crl sslcertmode=allow sslnegotiation=postgres sslkeylogfile=keys
		ssl_min_protocol_version=TLSv1.2&ssl_max_protocol_version=TLSv1.3 channel_binding=prefer require_auth=none
		min_protocol_version=3.0 target_session_attrs=read-write connect_timeout=10 options=-c%20work_mem%3D8MB
		application_name=me@home oauth_issuer=i&oauth_client_id=c&oauth_client_secret=s&oauth_scope=s scram_client_key=k`) {
		t.Run(parameters, func(t *testing.T) {
			same(t, "the runs", rowCount(t, opened(t, db+"&"+parameters).Reader, "runs"), 1)
			same(t, "the runs that a reader finds", rowCount(t, openedReader(t, db+"&"+parameters), "runs"), 1)
		})
	}
	r := openedReader(t, db+"&fallback_application_name=etl&client_encoding=LATIN1")
	same(t, "the application's name", values[string](t, r, "SHOW application_name"), []string{"etl"})
	same(t, "the text", values[string](t, r, "SELECT chr(22812)"), []string{"夜"})
}

func TestLibpqParametersThatCannotBeHonouredAreNamed(t *testing.T) {
	for parameter := range strings.FieldsSeq(`gssencmode=require gssencmode=yes sslcrl=r.crl sslcrldir=r requirepeer=postgres&host=/tmp
		keepalives_idle=30s ssl_min_protocol_version=1.3 ssl_max_protocol_version=TLSv1 hostaddr=name hostaddr=127.0.0.1&host=a,b
		sslmode=on connect_timeout=soon sslrootcert=absent.pem target_session_attrs=master`) {
		_, err := parsePostgres("postgres://u:hunter2@h/d?application_name=a&" + parameter)
		name, _, _ := strings.Cut(parameter, "=")
		if failsWith(t, err, name); !errors.Is(err, ErrBadURL) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", parameter, err)
		}
	}
}

func TestLibpqParametersAreHonoured(t *testing.T) {
	config, err := parsePostgres("postgres://a,b/d?hostaddr=127.0.0.1,::1&requiressl=1&ssl_min_protocol_version=TLSv1.3&keepalives_count=4")
	check(t, err)
	for i, e := range (libpq{&config.Config}).endpoints() {
		same(t, "the name for TLS", e.TLSConfig.ServerName, []string{"a", "b"}[i])
		same(t, "the lowest version", e.TLSConfig.MinVersion, tls.VersionTLS13)
		addresses, err := config.LookupFunc(t.Context(), e.Host)
		check(t, err)
		same(t, "the addresses", addresses, []string{"127.0.0.1", "::1"}[i:i+1])
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	conn, err := config.DialFunc(t.Context(), "tcp", listener.Addr().String())
	check(t, err)
	defer conn.Close()
	socket, err := conn.(*net.TCPConn).File()
	check(t, err)
	defer socket.Close()
	count, err := unix.GetsockoptInt(int(socket.Fd()), unix.IPPROTO_TCP, unix.TCP_KEEPCNT)
	check(t, err)
	same(t, "the count of probes", count, 4)

	config, err = parsePostgres("postgres:///d?hostaddr=127.0.0.1&requiressl=1")
	check(t, err)
	addresses, err := config.LookupFunc(t.Context(), config.Host)
	check(t, err)
	same(t, "the addresses with no host", addresses, []string{"127.0.0.1"})
	same(t, "the ways without TLS", config.TLSConfig == nil || len(config.Fallbacks) > 0, false)
}
