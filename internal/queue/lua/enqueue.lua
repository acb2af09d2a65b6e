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

local function write(count, shared, at_front)
  for _ = 1, count do
    local id, lane, head = arg(), arg(), arg()
    call('HSET', TASK .. id, 'msg', head .. shared, 'state', 'scheduled', 'lane', lane)
    join(lane, id, at_front)
  end
end

-- A large fan-out was uploaded beforehand, to keep this script short.
local function adopt_staged(count)
  local keys = {}
  for i = 1, count do keys[i] = OWN .. 'staged:' .. ARGV[cursor + 3 * i - 2] end
  for _, key in ipairs(keys) do
    if call('EXISTS', key) == 0 then return false end
  end
  for _, key in ipairs(keys) do
    local id, lane, _ = arg(), arg(), arg()
    call('RENAME', key, TASK .. id)
    call('PERSIST', TASK .. id)
    join(lane, id)
  end
  return true
end

local reply, accepted = {'0'}, false
while cursor < #ARGV do
  local claim, record, mode, shared, count = arg(), arg(), arg(), arg(), tonumber(arg())
  local next_event = cursor + 3 * count
  local status, found = 'ok', claim ~= '' and call('GET', claim)
  if found then
    status = 'claimed'
  elseif refusal then
    status = refusal
  elseif not repeated then
    if mode ~= 'staged' then
      write(count, shared, mode == 'urgent')
    elseif not adopt_staged(count) then
      status = 'unstaged'
    end
    if status == 'ok' and record ~= '' then call('SET', claim, record, 'EX', 86400) end
  end
  -- A claim is waited on as well: no replica may have confirmed the first call.
  accepted = accepted or status == 'ok' or (status == 'claimed' and not refusal)
  reply[#reply + 1] = status
  reply[#reply + 1] = found or ''
  cursor = next_event
end

if accepted then
  if not repeated then call('SET', SENDER, sequence, 'EX', 600) end
  if flush_lanes() then ring() end
  reply[1] = call('HGET', ROOM, 'replicas') or '0'
end
return reply
