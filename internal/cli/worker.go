package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/hookfleet/hookfleet/config"
	"github.com/hookfleet/hookfleet/internal/redisurl"
	"github.com/hookfleet/hookfleet/worker"
)

// Worker is the worker program.
func Worker(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Deliver webhooks until stopped",
		RunE: a.action(func(cmd *cobra.Command, _ []string) error {
			return unlessStopped(cmd.Context(), a.inSession(cmd, withKey, deliver))
		}),
	}
	config.AddFlags(cmd.Flags(), config.GroupRedis, config.GroupEncryption, config.GroupWorker, config.GroupRetry,
		config.GroupEgress, config.GroupDeadLetters, config.GroupHistory, config.GroupEndpoints, config.GroupLog)
	return cmd
}

func deliver(ctx context.Context, s session) error {
	w, err := worker.New(ctx, s.redis, workerOptions(s))
	if err != nil {
		return err
	}
	s.logger.Info("worker started", "version", currentVersion(), "redis", redisurl.Redacted(s.Redis.URL), "concurrency", s.Worker.Concurrency)
	if err := w.Run(ctx); err != nil {
		return err
	}
	s.logger.Info("worker stopped")
	return nil
}

func workerOptions(s session) worker.Options {
	return worker.Options{
		EncryptionKey: s.EncryptionKey, Concurrency: s.Worker.Concurrency, Timeout: s.Worker.Timeout,
		Retry: s.Retry, Egress: s.Egress, Logger: s.logger,
		HistoryAttempts: s.History.MaxAttempts, HistoryAge: s.History.MaxAge, DeadLetterRetention: s.DeadLetters.Retention,
		DisableAfter: cmp.Or(s.Endpoints.DisableAfter, worker.Never), NotifyTenant: s.Endpoints.NotifyTenant,
	}
}
