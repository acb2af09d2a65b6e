-- Dead letters: Asynq's archive, indexed by tenant and by lane.

local function index(name, lane, id, failed_us)
  call('ZADD', OWN .. name .. tenant_of(lane), failed_us, id)
  call('ZADD', OWN .. name .. lane, failed_us, id)
end

local function unindex(name, lane, id)
  call('ZREM', OWN .. name .. tenant_of(lane), id)
  call('ZREM', OWN .. name .. lane, id)
end

local last_burial = now_us

-- Each burial gets a microsecond of its own, so its time serves as a cursor.
local function bury(lane, id)
  last_burial = last_burial + 1
  local failed_us = string.format('%.0f', last_burial)
  call('HSET', TASK .. id, 'state', 'archived', 'failed_us', failed_us)
  call('ZADD', ASYNQ .. 'archived', now_s, id)
  unindex('replayed:', lane, id)
  index('dead:', lane, id, failed_us)
  call('ZADD', OWN .. 'dead-lanes', 0, lane)
end

local function exhume(lane, id)
  call('ZREM', ASYNQ .. 'archived', id)
  unindex('dead:', lane, id)
  if call('EXISTS', OWN .. 'dead:' .. lane) == 0 then call('ZREM', OWN .. 'dead-lanes', lane) end
end

local function revive(lane, id)
  exhume(lane, id)
  index('replayed:', lane, id, call('HGET', TASK .. id, 'failed_us') or now_us)
  call('HDEL', TASK .. id, 'attempts', 'crashes')
  call('HSET', TASK .. id, 'replayed', 1)
end

local function purge(lane, id)
  exhume(lane, id)
  unindex('replayed:', lane, id)
  release_event(call('HGET', TASK .. id, 'event'))
  call('ZREM', ASYNQ .. 'completed', id)
  call('DEL', TASK .. id)
end
