// This program is built beside the generated client, and prints what it is
// answered. Its arguments are the API's URL, the token and an endpoint's URL.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"
)

const tenant = "acme/eu {1}"

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client := must(NewClientWithResponses(os.Args[1], WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+os.Args[2])
		return nil
	})))

	var retry Endpoint_Retry
	if err := retry.FromEndpointRetry0("default"); err != nil {
		log.Fatal(err)
	}
	registered := must(client.RegisterWithResponse(ctx, tenant, Endpoint{Id: new("hook"), Url: os.Args[3], Retry: &retry})).JSON201
	fmt.Println("registered", registered.Id, "with", registered.Retry.MaxAttempts, "attempts")
	fmt.Println("listed", len(must(client.ListRegistrationsWithResponse(ctx, tenant, nil)).JSON200.Items))

	event := Event{Type: "order.paid", Data: &map[string]any{"total": 12}}
	sent := must(client.SendEventWithResponse(ctx, tenant, &SendEventParams{IdempotencyKey: new("order-1")}, event)).JSON202
	fmt.Println("sent", sent.Deliveries[0].Id)

	since := time.Now().Add(-time.Hour)
	var dead []DeadLetter
	for ; len(dead) == 0; time.Sleep(10 * time.Millisecond) {
		dead = must(client.ListDeadLettersWithResponse(ctx, tenant, &ListDeadLettersParams{Since: &since})).JSON200.Items
	}
	fmt.Println("dead", dead[0].Id, *dead[0].LastHttpStatus, dead[0].Payload.Type, dead[0].Payload.Data)

	fmt.Println("replayed", must(client.ReplayDeadLettersWithResponse(ctx, tenant, Filter{RegistrationId: &registered.Id})).JSON200.Replayed)
	fmt.Println("refused", must(client.GetRegistrationWithResponse(ctx, "other", registered.Id)).ApplicationproblemJSONDefault.Status)
}
