-- Stores a registration if it is still as the caller read it.
local lane, expected, revision, limit = arg(), arg(), arg(), tonumber(arg())
local record, route, disabled, disabled_ms, ceiling, interval = arg(), arg(), arg(), arg(), arg(), arg()
local tenant = tenant_of(lane)
local REGISTRATION, ROUTES, ACTIVE = OWN .. 'reg:' .. lane, OWN .. 'routes:' .. tenant, OWN .. 'active:' .. tenant

local before = call('HMGET', REGISTRATION, 'revision', 'interval')
if before[1] == revision then return 'ok' end -- sent again after a lost reply
if (before[1] or '') ~= expected then return 'changed' end
if disabled == '' and not call('ZSCORE', ACTIVE, lane) and call('ZCARD', ACTIVE) >= limit then return 'limit' end

call('HSET', REGISTRATION, 'record', record, 'revision', revision, 'disabled', disabled, 'disabled_ms', disabled_ms,
  'ceiling', ceiling, 'interval', interval)
call('ZADD', OWN .. 'all:' .. tenant, 0, lane)
call('HSET', ROUTES, ':revision', revision)
if disabled == '' then
  call('ZADD', ACTIVE, 0, lane)
  call('HSET', ROUTES, lane, route)
else
  call('ZREM', ACTIVE, lane)
  call('HDEL', ROUTES, lane)
end

-- What was learnt about the endpoint may no longer hold, and new limits apply
-- to the tasks that already wait.
call('HDEL', REGISTRATION, 'window', 'stalled_ms', 'failing_ms')
if before[2] ~= interval then call('HDEL', REGISTRATION, 'next_us') end
if call('EXISTS', OWN .. 'lane:' .. lane) == 1 then
  offer({lane})
  ring()
end
return 'ok'
