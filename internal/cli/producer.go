package cli

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookfleet/hookfleet/config"
	"github.com/hookfleet/hookfleet/producer"
)

// Producer is the producer program.
func Producer(a *app) *cobra.Command {
	root := group(&cobra.Command{
		Use:   "producer",
		Short: "Register endpoints, send events and recover dead letters",
		Long: `Register endpoints, send events and recover dead letters. Workers do the delivering.

` + settingsHelp,
		Example: `  (umask 077; set -C; producer keygen > ~/.hookfleet-key)
  export HOOKFLEET_ENCRYPTION_KEY=$(cat ~/.hookfleet-key)
  producer register --tenant acme --url https://example.com/hooks
  producer send --tenant acme --type invoice.paid --data '{"id": 42}'
  producer dead list --tenant acme`,
	})
	config.AddFlags(root.PersistentFlags(), config.GroupRedis, config.GroupEncryption, config.GroupLog)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON, as the HTTP API would answer")

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Endpoints:", a.register(), a.list(), a.show(), a.update(), a.unregister(), a.rotate(), a.secret(), a.test(), a.attempts())
	section("Events:", a.send(), a.dead())
	section("Running:", a.keygen(), a.serve(), a.listen())
	return root
}

const settingsHelp = `Settings come from flags, then from the environment (HOOKFLEET_REDIS_URL for
--redis-url, and so on), then from the --config file.

The exit status is 0 for success, 1 for a failure and 2 for a wrong call.`

// group makes it a wrong call to name none of a command's subcommands. Left to
// itself, cobra would print the help and report success.
func group(cmd *cobra.Command) *cobra.Command {
	cmd.Args = noSubcommand
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var names []string
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				names = append(names, sub.Name())
			}
		}
		return fmt.Errorf("name a command: %s", strings.Join(names, ", "))
	}
	return cmd
}

func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		return fmt.Errorf("unknown command %q: did you mean %s?", args[0], strings.Join(similar, " or "))
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// noArguments does not quote what it finds, which may be half of a secret.
func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("this command takes only flags, but got %d more: put a value that has spaces in quotes", len(args))
	}
	return nil
}

// oneID requires the id of one thing.
func oneID(of string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("give the id of one %s: got %d arguments", of, len(args))
		}
		return nil
	}
}

// withClient runs a short command. Warning of how Redis is set up is left to the
// programs that keep running, or it would come with every line of a script.
func (a *app) withClient(cmd *cobra.Command, key keyUse, work func(context.Context, *producer.Client) error) error {
	return a.inSession(cmd, key, func(ctx context.Context, s session) error {
		client, err := s.producer(ctx, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		return work(ctx, client)
	})
}

// A scope is what a command about one tenant works with.
type scope struct {
	producer.Tenant
	name   string
	limits producer.Limits
	args   []string
}

// forTenant completes a command that requires --tenant.
func (a *app) forTenant(cmd *cobra.Command, key keyUse, work func(context.Context, scope) error) *cobra.Command {
	var tenant text
	cmd.Flags().VarP(&tenant, "tenant", "t", "`id` of the customer (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("tenant"))
	offer(cmd, "tenant")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		return a.withClient(cmd, key, func(ctx context.Context, client *producer.Client) error {
			return work(ctx, scope{client.Tenant(string(tenant)), string(tenant), client.Limits(), args})
		})
	})
	return cmd
}
