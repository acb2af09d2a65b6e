package queue

import (
	"context"
	"crypto/rand"
	"embed"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

//go:embed lua/*.lua
var luaFiles embed.FS

var (
	clockScript    = script("clock")
	renewScript    = script("renew")
	routesScript   = script("routes")
	withdrawScript = script("withdraw")
	registerScript = script("lanes", "register")
	enqueueScript  = script("lanes", "room", "enqueue")
	recoverScript  = script("lanes", "events", "letters", "once", "recover")
	hurryScript    = script("lanes", "once", "hurry")
	stepScript     = script("lanes", "events", "letters", "gate", "health", "settle", "sweep", "take", "step")
)

// script joins Lua files, since a Redis script cannot import another.
func script(parts ...string) *redis.Script {
	var source strings.Builder
	for _, part := range append([]string{"common"}, parts...) {
		text, err := luaFiles.ReadFile("lua/" + part + ".lua")
		if err != nil {
			panic(err)
		}
		source.Write(text)
	}
	return redis.NewScript(source.String())
}

// run runs a script on a shard, and reads its reply with one of Cmd's methods.
func run[T any](ctx context.Context, s *Store, sh shard, script *redis.Script, read func(*redis.Cmd) (T, error), args ...any) (T, error) {
	return within(ctx, func(ctx context.Context) (T, error) {
		return read(script.Run(ctx, s.client, []string{sh.asynq, sh.own}, args...))
	})
}

// A tally is what a script did to a batch of tasks.
type tally struct {
	changed, found int
	// reached is the score of the last one found in an index.
	reached string
}

// runOnce runs a script that ends in lua/once.lua's function.
func runOnce(ctx context.Context, s *Store, sh shard, script *redis.Script, args ...any) (tally, error) {
	numbers, err := run(ctx, s, sh, script, (*redis.Cmd).Int64Slice, append([]any{rand.Text()}, args...)...)
	var all [3]int64
	copy(all[:], numbers)
	return tally{int(all[0]), int(all[1]), strconv.FormatInt(all[2], 10)}, err
}
