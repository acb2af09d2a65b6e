package config_test

import (
	"fmt"
	"log"

	"github.com/spf13/pflag"

	"github.com/hookfleet/hookfleet/config"
)

func ExampleLoad() {
	flags := pflag.NewFlagSet("worker", pflag.ExitOnError)
	config.AddFlags(flags, config.GroupWorker, config.GroupRetry)
	_ = flags.Parse([]string{"--worker-timeout=30s", "--retry-policy=aggressive"})

	cfg, err := config.Load(flags)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cfg.Worker.Timeout, cfg.Retry.MaxAttempts)
	// Output: 30s 10
}
