-- Keeps new events out of the last fifth of Redis's memory, which workers need
-- to drain it. INFO is slow, so each reading grants an allowance that lasts a
-- second at most, and is small enough for all shards to spend theirs at once.
local ROOM = OWN .. 'room'
local BURIAL_BYTES = 800 -- what a task gains by becoming a dead letter, with a line of error
local WORKER_BYTES = 2 ^ 20 -- what the first worker costs Redis: its script, buffers and command statistics

local function info(section)
  local text = redis.pcall('INFO', section)
  return type(text) == 'string' and text or ''
end

local function field(text, name)
  return tonumber(string.match(text, '\n' .. name .. ':(%d+)') or 0)
end

-- History must never be why an event is refused.
local function shed_history()
  local keys = call('SPOP', OWN .. 'long-histories', 32)
  for _, key in ipairs(keys) do call('LTRIM', key, 0, SHORT_HISTORY - 1) end
  return #keys > 0
end

-- Returns nil, or why the bytes are refused.
local function reserve(bytes)
  local left = redis.pcall('HINCRBY', ROOM, 'left', '-' .. bytes)
  if type(left) ~= 'number' then
    if string.find(left.err, 'OOM') then return 'full' end
    error(left)
  end
  if left >= 0 then return nil end

  -- A replica that lags counts too: that is when a failover would lose events.
  local _, replicas = string.gsub(info('replication'), 'state=online', '')
  call('HSET', ROOM, 'left', 0, 'replicas', replicas)
  call('PEXPIRE', ROOM, 1000)

  local memory = info('memory')
  if string.find(memory, 'maxmemory_policy:allkeys') then return 'evicting' end
  local limit = field(memory, 'maxmemory')
  if limit == 0 then limit = field(memory, 'total_system_memory') end
  if limit == 0 then limit = 2 ^ 40 end
  local unfinished = call('ZCARD', ASYNQ .. 'scheduled') + call('ZCARD', ASYNQ .. 'retry')
  local allowed = min(limit * 0.8, limit - WORKER_BYTES - unfinished * BURIAL_BYTES)
  local headroom = allowed - field(memory, 'used_memory')
  if headroom < limit * 0.2 and shed_history() then headroom = allowed - field(info('memory'), 'used_memory') end
  if headroom < tonumber(bytes) then return 'full' end
  call('HSET', ROOM, 'left', string.format('%.0f', (headroom - bytes) / 32))
end
