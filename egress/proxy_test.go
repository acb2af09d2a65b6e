package egress

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

// relay joins conn to the site, as a proxy would join it to address.
func relay(t *testing.T, conn net.Conn, origin *site, address string) {
	defer conn.Close()
	upstream, err := origin.dial(t.Context(), "tcp", address)
	if err != nil {
		t.Error(err)
		return
	}
	go func() {
		_, _ = io.Copy(upstream, conn)
		_ = upstream.Close()
	}()
	_, _ = io.Copy(conn, upstream)
}

func connectHandler(t *testing.T, origin *site) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic dTpwdw==" { // u:pw
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			relay(t, conn, origin, r.Host)
		}
	}
}

// socksProxy expects the user u:pw, and a request for the checked IPv4 address.
func socksProxy(t *testing.T, origin *site) dialFunc {
	return func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			for _, step := range []struct{ want, reply string }{
				{"\x05\x02\x00\x02", "\x05\x02"},
				{"\x01\x01u\x02pw", "\x01\x00"},
				{"\x05\x01\x00\x01" + string(addrs(publicV4)[0].AsSlice()) + "\x20\xfb", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"},
			} {
				got := make([]byte, len(step.want))
				if _, err := io.ReadFull(server, got); err != nil || string(got) != step.want {
					t.Errorf("got %q, %v; want %q", got, err, step.want)
					_ = server.Close()
					return
				}
				_, _ = io.WriteString(server, step.reply)
			}
			relay(t, server, origin, publicV4+":8443")
		}()
		return client, nil
	}
}

func TestProxyTunnelsToTheCheckedAddress(t *testing.T) {
	t.Parallel()
	start := map[string]func(*httptest.Server){"http": (*httptest.Server).Start, "https": (*httptest.Server).StartTLS}
	for _, proxyScheme := range []string{"http", "https", "socks5"} {
		for scheme := range start {
			t.Run(scheme+" through "+proxyScheme, func(t *testing.T) {
				t.Parallel()
				origin := startSite(t, func(_ http.ResponseWriter, r *http.Request) {
					if r.Host != "example.com:8443" || r.Header.Get("Proxy-Authorization") != "" {
						t.Errorf("got host %s, header %v", r.Host, r.Header)
					}
				}, start[scheme])
				opts := origin.options()
				opts.Policy, opts.Proxy, opts.Dial = plainHTTP, mustParse(proxyScheme+"://u:pw@example.com"), socksProxy(t, origin)
				if proxyScheme != "socks5" {
					proxy := startSite(t, connectHandler(t, origin), start[proxyScheme])
					opts.Dial = proxy.dial
					if cert := proxy.Certificate(); cert != nil {
						opts.RootCAs.AddCert(cert)
					}
				}
				client := newClient(t, opts)
				wantStatus(t, client, scheme+"://example.com:8443/", 200)
				if _, err := post(t.Context(), client, scheme+"://10.0.0.1/"); !isBlocked(err) {
					t.Errorf("a private address: got %v", err)
				}
				if got := origin.dials(); !slices.Equal(got, []string{publicV4 + ":8443"}) {
					t.Errorf("tunnelled to %v", got)
				}
			})
		}
	}
}

func TestProxyRefusalIsNotTheDestinationsStatus(t *testing.T) {
	t.Parallel()
	opts := startSite(t, connectHandler(t, nil), (*httptest.Server).Start).options()
	opts.Proxy = mustParse("http://u:SECRET@proxy.invalid")
	_, err := post(t.Context(), newClient(t, opts), hookURL)
	wantFailure(t, err, "407 Proxy Authentication Required")
}

func TestBadOptionsAreRefused(t *testing.T) {
	t.Parallel()
	for _, opts := range []Options{{MaxIdleConns: -1}, {Proxy: mustParse("ftp://proxy.invalid")}, {Proxy: mustParse("http://")}} {
		if _, err := NewClient(opts); err == nil {
			t.Errorf("accepted %+v", opts)
		}
	}
}
