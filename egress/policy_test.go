package egress

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
)

func isBlocked(err error) bool {
	_, ok := errors.AsType[*BlockedError](err)
	return ok && strings.HasPrefix(err.Error(), "Blocked SSRF destination: ")
}

func allowing(networks ...string) Policy {
	var policy Policy
	for _, network := range networks {
		policy.AllowNetworks = append(policy.AllowNetworks, netip.MustParsePrefix(network))
	}
	return policy
}

func TestCheckAddr(t *testing.T) {
	t.Parallel()
	for kind, addrs := range map[string]string{
		"": "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 " +
			"198.20.0.0 223.255.255.255 2606:4700::1111 2001:200::1",
		loopback:      "127.0.0.1 127.255.255.255 ::1",
		private:       "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 fd00:ec2::254",
		linkLocal:     "169.254.170.2 fe80::1 fe80::1%eth0",
		carrierNAT:    "100.64.0.1 100.100.100.200 100.127.255.255",
		multicast:     "224.0.0.1 ff02::1",
		metadata:      "169.254.169.254 168.63.129.16",
		documentation: "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1",
		reserved:      "0.0.0.0 0.1.2.3 192.0.0.192 198.19.0.1 255.255.255.255 :: 100::1 fec0::1 5f00::1 ::ffff:0:a00:1",
		embedsIPv4: "::ffff:127.0.0.1 ::ffff:1.1.1.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: " +
			"2001:0:1::1 2606:4700::5efe:a00:1",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			err := Policy{}.CheckAddr(netip.MustParseAddr(addr))
			if kind == "" && err != nil || kind != "" && (!isBlocked(err) || !strings.Contains(err.Error(), kind)) {
				t.Errorf("%s: got %v, want %q", addr, err, kind)
			}
		}
	}
	if err := (Policy{}).CheckAddr(netip.Addr{}); !isBlocked(err) {
		t.Errorf("the zero address: got %v", err)
	}
}

func TestAllowNetworksOpensOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	policy := allowing("10.1.0.0/16", "fe80::/10")
	for addr, want := range map[string]bool{
		"10.1.2.3": true, "::ffff:10.1.2.3": true, "fe80::1%eth0": true,
		"10.2.0.0": false, "64:ff9b::a01:203": false, "127.0.0.1": false,
	} {
		if err := policy.CheckAddr(netip.MustParseAddr(addr)); (err == nil) != want {
			t.Errorf("%s: got %v, want allowed = %v", addr, err, want)
		}
	}
}

func TestAddressProperties(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var b [16]byte
		for i := range b {
			b[i] = byte(random.Uint32())
		}
		v4 := netip.AddrFrom4([4]byte(b[:4]))
		for _, addr := range []netip.Addr{v4, netip.AddrFrom16(b)} {
			blocked := Policy{}.CheckAddr(addr) != nil
			if !blocked && (addr.IsPrivate() || !addr.IsGlobalUnicast()) {
				t.Fatalf("%s is allowed, but net/netip says that it is not public", addr)
			}
			if (Policy{}.CheckAddr(addr.WithZone("eth0")) != nil) != blocked {
				t.Fatalf("a zone changes the verdict on %s", addr)
			}
			if _, err := (Policy{}).CheckURL("https://" + netip.AddrPortFrom(addr, 443).String()); isBlocked(err) != blocked {
				t.Fatalf("CheckURL and CheckAddr disagree on %s: %v", addr, err)
			}
			if err := (Policy{AllowNetworks: []netip.Prefix{netip.PrefixFrom(addr, addr.BitLen())}}).CheckAddr(addr); err != nil {
				t.Fatalf("allowed by name, yet: %v", err)
			}
		}
		for prefix, offset := range map[string]int{"::": 12, "::ffff:0:0": 12, "64:ff9b::": 12, "2002::": 2, "2001::": 4, "2a00::200:5efe:0:0": 12} {
			embedding := netip.MustParseAddr(prefix).As16()
			copy(embedding[offset:], b[:4])
			if addr := netip.AddrFrom16(embedding); (Policy{}).CheckAddr(addr) == nil {
				t.Fatalf("%s embeds %s, yet is allowed", addr, v4)
			}
		}
	}
}
