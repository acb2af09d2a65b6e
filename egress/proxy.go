package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
)

// throughProxy returns a dialFunc that tunnels to the address it is given.
// The proxy never sees a destination's name, so it cannot resolve it differently.
func throughProxy(proxyURL *url.URL, dial dialFunc, config *tls.Config) (dialFunc, error) {
	if defaultPorts[proxyURL.Scheme] == "" || proxyURL.Hostname() == "" {
		return nil, errors.New("the proxy must be an http://, https:// or socks5:// URL with a host")
	}
	address := net.JoinHostPort(proxyURL.Hostname(), portOf(proxyURL))
	if proxyURL.Scheme != "socks5" {
		return (&connectProxy{url: *proxyURL, address: address, dial: dial, tls: config}).tunnel, nil
	}
	socksURL := &url.URL{Scheme: "socks5", Host: address, User: proxyURL.User}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		// The socket itself is returned: the SOCKS dialer's wrapper would hide it from the pool.
		var socket net.Conn
		socks, err := proxy.FromURL(socksURL, dialFunc(func(ctx context.Context, network, address string) (_ net.Conn, err error) {
			socket, err = dial(ctx, network, address)
			return socket, err
		}))
		if err == nil {
			_, err = socks.(proxy.ContextDialer).DialContext(ctx, network, address) // The SOCKS dialer is one.
		}
		if err != nil {
			return nil, err
		}
		return socket, nil
	}, nil
}

// Dial and DialContext let the SOCKS dialer reach its proxy through f.
func (f dialFunc) Dial(network, address string) (net.Conn, error) {
	return f(context.Background(), network, address)
}

func (f dialFunc) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return f(ctx, network, address)
}

// connectProxy is an HTTP proxy that is used through CONNECT alone.
type connectProxy struct {
	url     url.URL
	address string
	dial    dialFunc
	tls     *tls.Config
}

func (p *connectProxy) tunnel(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := p.dial(ctx, network, p.address)
	if err == nil && p.url.Scheme == "https" {
		conn, err = handshake(ctx, conn, p.tls, p.url.Hostname())
	}
	if err != nil {
		return nil, fmt.Errorf("proxy %s: %w", p.address, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = p.requestTunnel(conn, address)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("proxy %s: %w", p.address, err)
	}
	return conn, nil
}

func (p *connectProxy) requestTunnel(conn net.Conn, address string) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if p.url.User != nil {
		req.Header.Set("Proxy-Authorization", basicAuth(p.url.User))
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	// The client speaks first in the tunnel, so the buffer cannot swallow any of it.
	resp, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeaderBytes)), req) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return errors.New("no valid HTTP answer to CONNECT") // err may quote echoed credentials.
	}
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("CONNECT to %s refused: %d %s", address, resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return nil
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}
