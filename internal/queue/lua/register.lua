-- Stores a registration if it is still as the caller read it.
local lane, expected, revision, limit = arg(), arg(), arg(), tonumber(arg())
local record, route, disabled, disabled_ms, ceiling, interval = arg(), arg(), arg(), arg(), arg(), arg()
local moved = arg() == '1'
local tenant = tenant_of(lane)
local REGISTRATION, ROUTES, ACTIVE = OWN .. 'reg:' .. lane, OWN .. 'routes:' .. tenant, OWN .. 'active:' .. tenant

local before = call('HMGET', REGISTRATION, 'revision', 'interval', 'ceiling', 'disabled')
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

-- Other changes keep the endpoint's record, or an application that writes its
-- registrations daily would never see a dead one disabled.
if moved or before[4] ~= disabled then call('HDEL', REGISTRATION, 'window', 'stalled_ms', 'failing_ms') end
-- New limits apply to the tasks that already wait.
if before[3] ~= ceiling then call('HDEL', REGISTRATION, 'window') end
if before[2] ~= interval then call('HDEL', REGISTRATION, 'next_us') end
if call('EXISTS', OWN .. 'lane:' .. lane) == 1 then
  offer({lane})
  ring()
end
return 'ok'
