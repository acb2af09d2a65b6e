// Package config turns flags, the environment and a file into a validated [Config].
//
// A command calls [AddFlags] with the groups of settings that it uses and,
// once its flags are parsed, [Load]. A flag wins over the environment, which
// wins over the file named by --config. The key redis.url is the flag
// --redis-url and the variable HOOKFLEET_REDIS_URL.
//
// Load reports every problem at once, each with its key and where the value
// came from, and never quotes a secret. docs/configuration.md lists the settings.
//
// Only the programs use this package. The libraries take their own options.
package config
