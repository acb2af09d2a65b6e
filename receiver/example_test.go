package receiver_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/hookfleet/hookfleet/receiver"
	"github.com/hookfleet/hookfleet/signing"
)

const exampleSecret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

// deliver plays the sender, and prints the status that it gets.
func deliver(handler http.Handler, key signing.Key) {
	request := newRequest(signed("msg_1", time.Now().Unix(), event, key), event)
	fmt.Println(serve(handler, request).Code)
}

func ExampleReceiver_Handler() {
	key, err := signing.ParseKey(signing.Standard, exampleSecret)
	if err != nil {
		log.Fatal(err)
	}
	webhooks, err := receiver.New(receiver.Options{
		Keys: receiver.FixedKeys(key),
		OnReject: func(_ *http.Request, rejection receiver.Rejection) {
			fmt.Println("refused:", rejection.Reason)
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	handler := webhooks.Handler(func(_ context.Context, webhook receiver.Webhook) error {
		fmt.Println(webhook.ID, string(webhook.Body))
		return nil
	})

	deliver(handler, key)
	deliver(handler, signing.NewSecret(signing.Standard))
	// Output:
	// msg_1 {"type":"invoice.paid","data":{"invoice":"inv_1"}}
	// 204
	// refused: no_valid_signature
	// 401
}

func ExampleReceiver_Verify() {
	key := signing.NewSecret(signing.Standard)
	webhooks, err := receiver.New(receiver.Options{Keys: receiver.FixedKeys(key), Audience: "billing"})
	if err != nil {
		log.Fatal(err)
	}
	ctx, header, body := context.Background(), signed("msg_1", time.Now().Unix(), event, key), []byte(event)

	webhook, err := webhooks.Verify(ctx, header, body)
	if fault, ok := errors.AsType[*receiver.Error](err); ok {
		fmt.Println(fault.Reason, errors.Is(err, receiver.ErrRejected))
	}
	if err != nil {
		fmt.Println("answer with", receiver.StatusCode(err))
		return
	}
	fmt.Println("process", webhook.ID)
	// Output:
	// audience_mismatch true
	// answer with 401
}

func ExampleStore_Once() {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	store, err := receiver.NewStore(db, receiver.StoreOptions{Dialect: receiver.SQLite})
	if err != nil {
		log.Fatal(err)
	}
	if err := store.CreateTable(context.Background()); err != nil {
		log.Fatal(err)
	}
	key := signing.NewSecret(signing.Standard)
	webhooks, err := receiver.New(receiver.Options{Keys: receiver.FixedKeys(key)})
	if err != nil {
		log.Fatal(err)
	}
	handler := webhooks.Handler(store.Once(func(_ context.Context, _ *sql.Tx, webhook receiver.Webhook) error {
		fmt.Println("processing", webhook.ID)
		return nil
	}))

	deliver(handler, key)
	deliver(handler, key)
	// Output:
	// processing msg_1
	// 204
	// 204
}

func ExampleNewPublishedKeys() {
	private, public := newKeyPair()
	sender := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"keys":[{"key":"`+public.Reveal()+`"}]}`)
	}))
	defer sender.Close()
	keysURL, client := sender.URL, sender.Client()

	keys, err := receiver.NewPublishedKeys(receiver.PublishedKeysOptions{URL: keysURL, Client: client})
	if err != nil {
		log.Fatal(err)
	}
	webhooks, err := receiver.New(receiver.Options{Keys: keys})
	if err != nil {
		log.Fatal(err)
	}

	deliver(webhooks.Handler(accept), private)
	// Output: 204
}

func ExampleVerifier() {
	key, err := signing.ParseKey(signing.Standard, exampleSecret)
	if err != nil {
		log.Fatal(err)
	}
	verifier, err := receiver.NewVerifier(signing.Standard, key)
	if err != nil {
		log.Fatal(err)
	}
	stored := http.Header{
		"webhook-id":        {"msg_p5jXN8AQM9LWM0D4loKWxJek"},
		"webhook-timestamp": {"1614265330"},
		"webhook-signature": {"v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
	}
	fmt.Println(verifier.VerifySignature(stored, []byte(`{"test": 2432232314}`)))
	// Output: <nil>
}
