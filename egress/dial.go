package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"net/url"
	"time"
)

// fallbackDelay is how long an address has before the next is tried too (RFC 8305).
const fallbackDelay = 250 * time.Millisecond

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080"}

func portOf(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// dialer opens connections. It never resolves a name: it is given the addresses
// that were checked.
type dialer struct {
	dial dialFunc
	tls  *tls.Config
}

func (d *dialer) connect(ctx context.Context, target *url.URL, dest destination) (net.Conn, error) {
	conn, err := d.firstToAnswer(ctx, dest.addrs, portOf(target))
	if err != nil || target.Scheme != "https" {
		return conn, err
	}
	return handshake(ctx, conn, d.tls, dest.host)
}

// firstToAnswer tries the addresses in order, moving on when one fails or is slow.
func (d *dialer) firstToAnswer(ctx context.Context, addrs []netip.Addr, port string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	type result struct {
		conn net.Conn
		err  error
	}
	results := make(chan result)
	try := func(addr netip.Addr) {
		conn, err := d.dial(ctx, "tcp", net.JoinHostPort(addr.String(), port))
		select {
		case results <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}

	var firstErr error
	for started, failed := 0, 0; failed < len(addrs); {
		var slow <-chan time.Time
		if started < len(addrs) {
			go try(addrs[started])
			started++
			slow = time.After(fallbackDelay)
		}
		select {
		case r := <-results:
			if r.err == nil {
				return r.conn, nil
			}
			failed++
			firstErr = cmp.Or(firstErr, r.err)
		case <-slow:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, firstErr
}

// handshake secures conn, verifying the certificate for name. It closes conn on failure.
func handshake(ctx context.Context, conn net.Conn, config *tls.Config, name string) (net.Conn, error) {
	config = config.Clone()
	config.ServerName = name
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}
