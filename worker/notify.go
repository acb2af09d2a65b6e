package worker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"

	"github.com/redis/go-redis/v9"

	"github.com/hookfleet/hookfleet/internal/queue"
	"github.com/hookfleet/hookfleet/producer"
)

// noticeData is the data of registration.failing and registration.disabled.
type noticeData struct {
	TenantID       string `json:"tenant_id"`
	RegistrationID string `json:"registration_id"`
	Reason         string `json:"reason"`
}

// newNotifier returns what sends notices to the operators' tenant, or nil if
// there is none. Several workers may send one notice; its key makes it one event.
func newNotifier(ctx context.Context, rdb redis.UniversalClient, tenant string) (func(context.Context, queue.Notice) error, error) {
	if tenant == "" {
		return nil, nil
	}
	client, err := producer.New(ctx, rdb, producer.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	operators := client.Tenant(tenant)
	// Any call checks the tenant's id. This one changes nothing.
	if _, err := operators.CountDeadLetters(ctx, producer.Filter{}); err != nil {
		return nil, fmt.Errorf("the tenant to notify: %w", err)
	}
	return func(ctx context.Context, notice queue.Notice) error {
		owner, registration := notice.Lane.IDs()
		key := sha256.Sum256([]byte(notice.ID))
		_, err := operators.Dispatch(ctx, producer.Event{
			Type:           "registration." + notice.Kind,
			Data:           noticeData{owner, registration, notice.Reason},
			Timestamp:      notice.At,
			IdempotencyKey: hex.EncodeToString(key[:]),
		})
		return err
	}, nil
}
