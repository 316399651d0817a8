package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// passedOver are libpq's parameters that change nothing which matters here. Text
// is always UTF-8, there is one primary to choose, a server that demands GSSAPI
// or OAuth refuses the connection itself, and silence has limits of its own.
var passedOver = []string{
	"authtype", "client_encoding", "gssdelegation", "gsslib", "load_balance_hosts", "oauth_ca_file", "oauth_client_id",
	"oauth_client_secret", "oauth_issuer", "oauth_scope", "replication", "requiressl", "scram_client_key", "scram_server_key",
	"sslcompression", "sslkeylogfile", "tcp_user_timeout", "tty",
}

// libpq is a configuration in which pgx has taken the parameters that it does not
// know for settings of the server, which would refuse them.
type libpq struct{ *pgconn.Config }

func applyLibpqParameters(config *pgconn.Config) error {
	c := libpq{config}
	for _, name := range passedOver {
		c.take(name)
	}
	if name := c.take("fallback_application_name"); name != "" && c.RuntimeParams["application_name"] == "" {
		c.RuntimeParams["application_name"] = name
	}
	return cmp.Or(c.refuseWhatCannotBeSecured(), c.boundTLS(), c.keepAlive(), c.useAddresses())
}

// impliedParameters says in pgx's words what hostaddr and requiressl imply.
func impliedParameters(config *pgx.ConnConfig) string {
	c, implied := libpq{&config.Config}, url.Values{}
	addresses, hosts := c.RuntimeParams["hostaddr"], c.hosts()
	byAddress := addresses != "" && len(hosts) == 1 && (isSocket(hosts[0]) || hosts[0] == "localhost" && strings.Contains(addresses, ","))
	if byAddress {
		implied.Set("host", addresses)
	}
	plain := func(e *pgconn.FallbackConfig) bool { return e.TLSConfig == nil && (byAddress || !isSocket(e.Host)) }
	if strings.HasPrefix(c.RuntimeParams["requiressl"], "1") && slices.ContainsFunc(c.endpoints(), plain) {
		implied.Set("sslmode", "require")
	}
	return implied.Encode()
}

func (c libpq) take(name string) string {
	defer delete(c.RuntimeParams, name)
	return c.RuntimeParams[name]
}

// endpoints are all the ways to connect, in the order in which they are tried.
func (c libpq) endpoints() []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig}}, c.Fallbacks...)
}

func (c libpq) hosts() (hosts []string) {
	for _, e := range c.endpoints() {
		hosts = append(hosts, e.Host)
	}
	return slices.Compact(hosts)
}

func isSocket(host string) bool { return strings.HasPrefix(host, "/") }

func (c libpq) refuseWhatCannotBeSecured() error {
	switch c.take("gssencmode") {
	case "", "disable", "prefer":
	case "require":
		return errors.New("gssencmode=require asks for GSSAPI encryption, which workflowd cannot give; use sslmode=verify-full")
	default:
		return errors.New("gssencmode is disable, prefer or require")
	}
	usesTLS := slices.ContainsFunc(c.endpoints(), func(e *pgconn.FallbackConfig) bool { return e.TLSConfig != nil })
	for _, name := range []string{"sslcrl", "sslcrldir"} {
		if c.take(name) != "" && usesTLS {
			return fmt.Errorf("%s asks for a check of revoked certificates, which workflowd cannot make", name)
		}
	}
	if c.take("requirepeer") != "" && slices.ContainsFunc(c.hosts(), isSocket) {
		return errors.New("requirepeer asks for a check of the server's user, which workflowd cannot make")
	}
	return nil
}

func (c libpq) boundTLS() error {
	versions := map[string]uint16{"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
	var bounds [2]uint16
	for i, name := range []string{"ssl_min_protocol_version", "ssl_max_protocol_version"} {
		var known bool
		if bounds[i], known = versions[strings.ToLower(c.take(name))]; !known {
			return fmt.Errorf("%s is TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3", name)
		}
	}
	if bounds[1] != 0 && bounds[1] < cmp.Or(bounds[0], tls.VersionTLS12) {
		return errors.New("ssl_max_protocol_version is below ssl_min_protocol_version, which is TLSv1.2 by default")
	}
	for _, e := range c.endpoints() {
		if e.TLSConfig != nil {
			e.TLSConfig.MinVersion, e.TLSConfig.MaxVersion = bounds[0], bounds[1]
		}
	}
	return nil
}

func (c libpq) keepAlive() error {
	values := map[string]int{"keepalives": 1}
	for _, name := range []string{"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"} {
		if text := strings.TrimSpace(c.take(name)); text != "" {
			n, err := strconv.ParseInt(text, 10, 32)
			if err != nil {
				return fmt.Errorf("%s must be a whole number", name)
			}
			values[name] = int(n)
		}
	}
	dialer := net.Dialer{Timeout: c.ConnectTimeout, KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable: values["keepalives"] != 0, Count: values["keepalives_count"],
		Idle: time.Duration(values["keepalives_idle"]) * time.Second, Interval: time.Duration(values["keepalives_interval"]) * time.Second,
	}}
	c.DialFunc = dialer.DialContext
	return nil
}

// useAddresses connects to each hostaddr in place of looking up its host, whose
// name is still the one that a certificate must have.
func (c libpq) useAddresses() error {
	text := c.take("hostaddr")
	if text == "" {
		return nil
	}
	addresses, hosts := strings.Split(text, ","), c.hosts()
	if len(hosts) == 1 {
		hosts = slices.Repeat(hosts, len(addresses))
	} else if len(addresses) != len(hosts) {
		return errors.New("hostaddr must have one address for each host")
	}
	known := map[string][]string{}
	for i, address := range addresses {
		if address == "" {
			continue
		}
		if _, err := netip.ParseAddr(address); err != nil {
			return errors.New("hostaddr must be an IP address, or a list of them")
		}
		known[hosts[i]] = append(known[hosts[i]], address)
	}
	lookUp := c.LookupFunc
	c.LookupFunc = func(ctx context.Context, host string) ([]string, error) {
		if found := known[host]; found != nil {
			return found, nil
		}
		return lookUp(ctx, host)
	}
	return nil
}
