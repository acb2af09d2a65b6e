-- Moves what has come due, and repairs what went wrong. Every job is bounded,
-- and sets `unfinished` if it has more to do.
local BATCH = 100
local OUTAGE_MS, GRACE_MS = 5000, 8000

local unfinished = false

local function due(key, upto)
  local members = call('ZRANGEBYSCORE', key, '-inf', upto, 'LIMIT', 0, BATCH)
  if #members == BATCH then unfinished = true end
  call_with('ZREM', key, members)
  return members
end

local function forward_due()
  for _, id in ipairs(due(ASYNQ .. 'retry', now_ms / 1000)) do
    local lane = lane_of(id)
    if lane then rejoin(lane, id) end
  end
  offer(due(OWN .. 'timers', now_ms))
end

-- After an outage every lease looks expired. Living workers get time to renew
-- theirs, or to report what they finished meanwhile.
local function in_grace()
  local times = call('HMGET', OWN .. 'sweep', 'last_ms', 'grace_ms')
  local grace_ms = tonumber(times[2]) or 0
  if now_ms - (tonumber(times[1]) or now_ms) > OUTAGE_MS then grace_ms = now_ms + GRACE_MS end
  call('HSET', OWN .. 'sweep', 'last_ms', now_ms, 'grace_ms', grace_ms)
  return now_ms < grace_ms
end

local function repair_active()
  local active = call('LLEN', ACTIVE)
  if active > call('ZCARD', LEASE) then
    for _, id in ipairs(call('LRANGE', ACTIVE, 0, -1)) do call('ZADD', LEASE, 'NX', now_s, id) end
  elseif active == 0 and next(lanes) == nil then
    -- Counts with nothing active behind them would hold their lanes shut.
    for _, name in ipairs(call('HKEYS', BUSY)) do
      if string.find(name, ':', 1, true) then offer({name}) end
    end
    call('DEL', BUSY)
  end
end

-- Asynq's own tools run a task by making it 'pending'.
local function adopt_pending()
  for _ = 1, BATCH do
    local id = call('RPOP', ASYNQ .. 'pending')
    if not id then return end
    local lane = lane_of(id)
    if lane then
      if call('ZSCORE', OWN .. 'dead:' .. lane, id) then revive(lane, id) end
      rejoin(lane, id)
    end
  end
  unfinished = true
end

local function expire(key, upto)
  for _, id in ipairs(due(key, upto)) do
    local lane = lane_of(id)
    if lane then purge(lane, id) end
  end
end

local function sweep(settings)
  repair_active()
  if not in_grace() then give_back(due(LEASE, now_s), true) end
  adopt_pending()
  expire(ASYNQ .. 'completed', now_s)
  if settings.retention_s > 0 then expire(ASYNQ .. 'archived', now_s - settings.retention_s - 1) end
end
