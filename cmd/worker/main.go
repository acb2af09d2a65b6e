// Command worker delivers Hookfleet's webhooks. Run "worker --help" for its use.
package main

import "github.com/hookfleet/hookfleet/internal/cli"

func main() { cli.Main(cli.Worker) }
