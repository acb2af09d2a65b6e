package producer_test

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/hookfleet/hookfleet/producer"
	"github.com/hookfleet/hookfleet/tasks"
)

func Example() {
	ctx, rdb, stop := exampleRedis()
	defer stop()
	key := producer.NewEncryptionKey()

	client, err := producer.New(ctx, rdb, producer.Options{EncryptionKey: key})
	if err != nil {
		log.Fatal(err)
	}
	acme := client.Tenant("acme")
	reg, err := acme.Register(ctx, producer.Endpoint{URL: "https://acme.example/hooks", Events: []string{"invoice.*"}})
	if err != nil {
		log.Fatal(err)
	}
	// Give reg.Secret to the customer, who verifies each request with it.
	deliveries, err := acme.Dispatch(ctx, producer.Event{Type: "invoice.paid", Data: map[string]any{"invoice": "inv_1"}})
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(len(deliveries), deliveries[0].RegistrationID == reg.ID)
	// Output: 1 true
}

func ExampleTenant_Update() {
	ctx, acme, stop := exampleTenant(http.StatusNoContent)
	defer stop()

	reg, err := acme.Update(ctx, "billing", producer.Changes{
		Headers:     &map[string]string{"Authorization": "Bearer 4f9d2c"},
		Retry:       &tasks.RetryPolicy{MaxAttempts: 8, BaseDelay: time.Second, MaxDelay: time.Hour},
		RateLimit:   &tasks.Rate{Count: 100, Per: time.Minute},
		MaxInFlight: new(4),
	})
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(reg.Headers, reg.RateLimit, reg.MaxInFlight)
	// Output: map[Authorization:REDACTED] 100/m 4
}

func ExampleTenant_Unregister() {
	ctx, acme, stop := exampleTenant(http.StatusNoContent)
	defer stop()

	fmt.Println(acme.Unregister(ctx, "billing"))
	fmt.Println(acme.Unregister(ctx, "unknown"))
	page, err := acme.Registrations(ctx, producer.ListOptions{All: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(page.Items[0].ID, "is", page.Items[0].DisabledReason)
	// Output:
	// true <nil>
	// false <nil>
	// billing is unregistered
}

func ExampleTenant_Dispatch_idempotency() {
	ctx, acme, stop := exampleTenant(http.StatusNoContent)
	defer stop()

	event := producer.Event{Type: "invoice.paid", Data: []byte(`{"total": 10.50}`), IdempotencyKey: "inv_1/paid"}
	first, err := acme.Dispatch(ctx, event)
	if err != nil {
		log.Fatal(err)
	}
	again, err := acme.Dispatch(ctx, event)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("same delivery:", first[0].ID == again[0].ID)

	event.Data = []byte(`{"total": 99}`)
	_, err = acme.Dispatch(ctx, event)
	fmt.Println("conflict:", errors.Is(err, producer.ErrConflict))
	// Output:
	// same delivery: true
	// conflict: true
}

func ExampleTenant_DispatchBatch() {
	ctx, acme, stop := exampleTenant(http.StatusNoContent)
	defer stop()

	events := []producer.Event{{Type: "invoice.sent"}, {Type: "invoice.paid", Data: make([]byte, 2<<20)}}
	for _, result := range acme.DispatchBatch(ctx, events) {
		fmt.Println(len(result.Deliveries), result.Err)
	}
	// Output:
	// 1 <nil>
	// 0 data is 2097152 bytes: the limit is 1048576 (limits.data_bytes)
}

func ExampleTenant_Rotate() {
	ctx, acme, stop := exampleTenant(http.StatusNoContent)
	defer stop()

	reg, err := acme.Rotate(ctx, "billing", producer.Rotation{Overlap: new(time.Hour)})
	if err != nil {
		log.Fatal(err)
	}
	// The customer has an hour in which to install reg.Secret.

	fmt.Println(reg.Secret[:6])
	// Output: whsec_
}

func ExampleTenant_PublicKeys() {
	ctx, acme, stop := exampleTenant(http.StatusNoContent)
	defer stop()

	reg, err := acme.Register(ctx, producer.Endpoint{URL: "https://acme.example/hooks", Ed25519: true})
	if err != nil {
		log.Fatal(err)
	}
	keys, err := acme.PublicKeys(ctx, reg.ID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(keys), keys[0][:5])
	// Output: 1 whpk_
}

func ExampleTenant_Test() {
	ctx, acme, stop := exampleTenant(http.StatusNotFound)
	defer stop()

	attempt, err := acme.Test(ctx, "billing")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(attempt.Outcome, attempt.Error)
	// Output: failed HTTP 404 Not Found
}

func ExampleTenant_Attempts() {
	ctx, acme, stop := exampleTenant(http.StatusBadGateway)
	defer stop()
	failOneDelivery(ctx, acme)

	page, err := acme.Attempts(ctx, "billing", producer.AttemptOptions{Outcome: tasks.Failed})
	if err != nil {
		log.Fatal(err)
	}
	for _, attempt := range page.Items {
		fmt.Println(attempt.Number, attempt.Outcome, attempt.Error)
	}
	// Output:
	// 3 dead HTTP 502 Bad Gateway
	// 2 retrying HTTP 502 Bad Gateway
	// 1 retrying HTTP 502 Bad Gateway
}

func ExampleTenant_DeadLetters() {
	ctx, acme, stop := exampleTenant(http.StatusForbidden)
	defer stop()
	failOneDelivery(ctx, acme)

	var paging producer.Paging
	for {
		page, err := acme.DeadLetters(ctx, producer.Filter{}, paging)
		if err != nil {
			log.Fatal(err)
		}
		for _, letter := range page.Items {
			fmt.Println(letter.RegistrationID, letter.Attempts, letter.LastError)
		}
		if paging.Cursor = page.NextCursor; paging.Cursor == "" {
			break
		}
	}
	// Output: billing 1 HTTP 403 Forbidden
}

func ExampleTenant_ReplayAll() {
	ctx, acme, stop := exampleTenant(http.StatusForbidden)
	defer stop()
	failOneDelivery(ctx, acme)

	outage := producer.Filter{RegistrationID: "billing", Since: time.Now().Add(-48 * time.Hour)}
	replayed, err := acme.ReplayAll(ctx, outage, nil)

	fmt.Println(replayed, err)
	// Output: 1 <nil>
}
