package egress_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"time"

	"github.com/hookfleet/hookfleet/egress"
)

func ExamplePolicy_CheckURL() {
	var policy egress.Policy
	target, _ := policy.CheckURL("https://Bücher.example/hooks")
	fmt.Println(target)

	_, err := policy.CheckURL("https://10.0.0.7/hooks?token=abc")
	fmt.Println(err)
	// Output:
	// https://xn--bcher-kva.example/hooks
	// Blocked SSRF destination: 10.0.0.7 is a private address (an operator can allow it with egress.allow_networks)
}

func ExampleClient_Post() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "thanks")
	}))
	defer server.Close()

	// A local test server needs both exceptions.
	policy := egress.Policy{AllowHTTP: true, AllowNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	client, err := egress.NewClient(egress.Options{Policy: policy})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	target, err := policy.CheckURL(server.URL)
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	resp, err := client.Post(ctx, target, http.Header{"Content-Type": {"application/json"}}, []byte(`{}`))
	fmt.Println(resp.Status, string(resp.Body), err)
	// Output: 200 thanks <nil>
}
