-- Opens every script. KEYS are the shard's two key prefixes; layout.go lists
-- what lies under them. Neither is ever a key itself, so while Cluster moves
-- the slot it refuses the whole script instead of failing it half-way.
local ASYNQ, OWN = KEYS[1], KEYS[2]
local TASK, EVENT = ASYNQ .. 't:', OWN .. 'event:'
local SHORT_HISTORY = 20 -- the attempts that are kept however full Redis is
local call, ARGV, floor, max, min, tonumber = redis.call, ARGV, math.floor, math.max, math.min, tonumber

local clock = call('TIME')
local now_s = clock[1]
local now_us = clock[1] * 1e6 + clock[2]
local now_ms = floor(now_us / 1000)

local cursor = 0
local function arg()
  cursor = cursor + 1
  return ARGV[cursor]
end

-- A full Redis refuses a script whose first write could add data, but lets any
-- other finish. This deletes nothing.
local function run_even_if_full()
  call('DEL', OWN)
end

local function tenant_of(lane)
  return string.match(lane, '^[^:]*')
end

-- One command with many arguments costs far less than many commands.
local function call_with(command, key, args)
  if #args > 0 then return call(command, key, unpack(args)) end
end
