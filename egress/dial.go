package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"time"
)

const (
	// fallbackDelay is how long an address has before the next is tried too (RFC 8305).
	fallbackDelay = 250 * time.Millisecond
	// dialGrace lets a connection that its request no longer needs join the idle pool.
	dialGrace = time.Second
	// maxDialTime bounds connecting when the request's context never ends.
	maxDialTime = 2 * time.Minute
)

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// dialer opens the Transport's connections. It never resolves a name: the
// addresses come from the exchange that asked for the connection.
type dialer struct {
	dial dialFunc
	tls  *tls.Config
}

func (d *dialer) connect(ctx context.Context, _, address string) (net.Conn, error) {
	ex, ok := ctx.Value(exchangeKey{}).(*exchange)
	if !ok {
		return nil, errors.New("refusing to dial a destination that was not checked")
	}
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}

	// The Transport detaches dials from their request, so a hung one would stay for good.
	ctx, cancel := context.WithTimeout(ctx, maxDialTime)
	defer cancel()
	stop := context.AfterFunc(ex.Context, func() { time.AfterFunc(dialGrace, cancel) })
	defer stop()

	conn, err := d.firstToAnswer(ctx, ex.dest.addrs, port)
	if err != nil || !ex.useTLS {
		return conn, err
	}
	return handshake(ctx, conn, d.tls, ex.dest.host)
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
