-- Writes the fan-outs of one tenant's events, each whole or not at all.
-- Returns the number of replicas to wait on, then per event a status and the
-- idempotency record that was found. The status 'stale' alone means that the
-- caller's registrations are out of date.
local tenant, revision, sender, sequence, bytes = arg(), arg(), arg(), arg(), arg()
local SENDER = OWN .. 'sender:' .. sender

-- go-redis sends a command again when its reply is lost. By then the tasks may
-- be delivered and gone, so only this record can tell.
local repeated = (tonumber(call('GET', SENDER)) or 0) >= tonumber(sequence)
if not repeated and revision ~= '*' and (call('HGET', OWN .. 'routes:' .. tenant, ':revision') or '') ~= revision then
  return {'stale'}
end
local refusal = reserve(bytes)
if repeated then refusal = nil end

local function write(count, event, tail, at_front)
  if event ~= '' then call('HSET', EVENT .. event, 'tail', tail, 'tasks', count) end
  for i = cursor + 1, cursor + 3 * count, 3 do
    local id, lane, msg = ARGV[i], ARGV[i + 1], ARGV[i + 2]
    if event ~= '' then
      call('HSET', TASK .. id, 'msg', msg, 'state', 'scheduled', 'lane', lane, 'event', event)
    else
      call('HSET', TASK .. id, 'msg', msg .. tail, 'state', 'scheduled', 'lane', lane)
    end
    join(lane, id, at_front)
  end
end

local reply, accepted = {'0'}, false
while cursor < #ARGV do
  local claim, record, urgent, event, tail, count = arg(), arg(), arg(), arg(), arg(), tonumber(arg())
  local status, found = 'ok', claim ~= '' and call('GET', claim)
  if found then
    status = 'claimed'
  elseif refusal then
    status = refusal
  elseif not repeated then
    write(count, event, tail, urgent == '1')
    if record ~= '' then call('SET', claim, record, 'EX', 86400) end
  end
  -- A claim is waited on as well: no replica may have confirmed the first call.
  accepted = accepted or status == 'ok' or (status == 'claimed' and not refusal)
  reply[#reply + 1] = status
  reply[#reply + 1] = found or ''
  cursor = cursor + 3 * count
end

if accepted then
  if not repeated then call('SET', SENDER, sequence, 'EX', 600) end
  if flush_lanes() then ring() end
  reply[1] = call('HGET', ROOM, 'replicas') or '0'
end
return reply
