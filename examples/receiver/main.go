// Command receiver is a complete webhook endpoint. It verifies each request, and
// records each paid invoice once in a SQLite file.
//
//	WEBHOOK_SECRET=whsec_… go run ./examples/receiver
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"time"

	_ "modernc.org/sqlite"

	"github.com/hookfleet/hookfleet/receiver"
	"github.com/hookfleet/hookfleet/signing"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:9000", "address to listen on")
	file := flag.String("db", "payments.db", "SQLite file")
	flag.Parse()
	log.Fatal(run(context.Background(), *addr, *file))
}

func run(ctx context.Context, addr, file string) error {
	webhooks, err := newReceiver(os.Getenv("WEBHOOK_SECRET"))
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", file)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS payments (invoice TEXT NOT NULL)"); err != nil {
		return fmt.Errorf("open %s: %w", file, err)
	}
	store, err := newStore(ctx, db)
	if err != nil {
		return err
	}
	go purgeDaily(ctx, store)

	mux := http.NewServeMux()
	mux.Handle("POST /webhooks", webhooks.Handler(store.Once(recordPayment)))
	server := &http.Server{Addr: addr, Handler: mux, ReadTimeout: 15 * time.Second}
	slog.Info("listening", "url", "http://"+addr+"/webhooks")
	return server.ListenAndServe()
}

func newReceiver(secret string) (*receiver.Receiver, error) {
	key, err := signing.ParseKey(signing.Standard, secret)
	if err != nil {
		return nil, fmt.Errorf("WEBHOOK_SECRET: %w", err)
	}
	return receiver.New(receiver.Options{
		Keys: receiver.FixedKeys(key),
		OnReject: func(_ *http.Request, rejection receiver.Rejection) {
			slog.Warn("webhook refused", "status", rejection.Status, "error", rejection.Err)
		},
	})
}

func newStore(ctx context.Context, db *sql.DB) (*receiver.Store, error) {
	store, err := receiver.NewStore(db, receiver.StoreOptions{Dialect: receiver.SQLite})
	if err != nil {
		return nil, err
	}
	return store, store.CreateTable(ctx)
}

func recordPayment(ctx context.Context, tx *sql.Tx, webhook receiver.Webhook) error {
	event, err := webhook.Envelope()
	if err != nil {
		return err
	}
	if event.Type != "invoice.paid" {
		return nil // accept it, or the sender would keep it as a failure
	}
	var payment struct {
		Invoice string `json:"invoice"`
	}
	if err := json.Unmarshal(event.Data, &payment); err != nil || payment.Invoice == "" {
		return fmt.Errorf("the data names no invoice: %w", receiver.ErrUnprocessable)
	}
	slog.Info("recording a payment", "invoice", payment.Invoice)
	_, err = tx.ExecContext(ctx, "INSERT INTO payments (invoice) VALUES (?)", payment.Invoice)
	return err
}

func purgeDaily(ctx context.Context, store *receiver.Store) {
	for {
		if _, err := store.Purge(ctx); err != nil {
			slog.Warn("old webhook ids not purged", "error", err)
		}
		select {
		case <-time.After(24 * time.Hour):
		case <-ctx.Done():
			return
		}
	}
}
