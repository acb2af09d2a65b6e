-- Puts tasks in line. A waiting task is 'scheduled' to Asynq, and its id is in
-- the list of its registration: its lane.

-- Tells idle workers of new work. Only a worker that has run dry asks for it.
local function ring()
  if call('DEL', OWN .. 'hungry') == 1 then
    redis.pcall('PUBLISH', 'hookfleet:wake', ASYNQ)
  end
end

-- A ready lane's score is its rank, then a time. Both fit a double's 53 bits.
local RANK, LIGHT_RANK, TOP_RANK = 2 ^ 42, -1, 2000
-- A lane is ranked as if it had waited this much longer, divided by its backlog
-- and by its crowd: the lanes of its tenant that woke with it. Short lines go
-- first, a wide fan-out goes behind quiet endpoints, and all still get their turn.
local HEAD_START_MS = 10000

local function offered_rank(head_start_ms)
  return string.format('%.0f', LIGHT_RANK * RANK + now_ms - head_start_ms)
end

-- Offers lanes to the workers as light ones. The step that visits a lane checks
-- its limits, so none are read here.
local function offer(lanes)
  if #lanes == 0 then return end
  local by_tenant, tenants, tenant_rank = {}, {'NX'}, offered_rank(HEAD_START_MS)
  for _, lane in ipairs(lanes) do
    local tenant = tenant_of(lane)
    by_tenant[tenant] = by_tenant[tenant] or {}
    table.insert(by_tenant[tenant], lane)
  end
  for tenant, crowd in pairs(by_tenant) do
    local args, rank, size = {'NX'}, offered_rank(HEAD_START_MS / #crowd), tostring(#crowd)
    for i, lane in ipairs(crowd) do
      args[2 * i], args[2 * i + 1] = rank, lane
      call('HSET', OWN .. 'reg:' .. lane, 'crowd', size)
    end
    call_with('ZADD', OWN .. 'ready:' .. tenant, args)
    tenants[#tenants + 1] = tenant_rank
    tenants[#tenants + 1] = tenant
  end
  call_with('ZADD', OWN .. 'ready', tenants)
end

local joining, scheduled, unoffered = {}, {}, {}

-- Writes what join has gathered, and says whether a lane came to life.
local function flush_lanes()
  for lane, ids in pairs(joining) do
    if call_with('RPUSH', OWN .. 'lane:' .. lane, ids) == #ids then unoffered[#unoffered + 1] = lane end
  end
  call_with('ZADD', ASYNQ .. 'scheduled', scheduled)
  local woke = #unoffered > 0
  offer(unoffered)
  joining, scheduled, unoffered = {}, {}, {}
  return woke
end

-- The caller sets the task's state, and calls flush_lanes afterwards.
local function join(lane, id, at_front)
  scheduled[#scheduled + 1] = now_s
  scheduled[#scheduled + 1] = id
  if at_front then
    call('LPUSH', OWN .. 'lane:' .. lane, id)
    unoffered[#unoffered + 1] = lane
  elseif joining[lane] then
    table.insert(joining[lane], id)
  else
    joining[lane] = {id}
  end
  -- Lua can unpack only a few thousand values.
  if #scheduled >= 2000 and flush_lanes() then ring() end
end

local function rejoin(lane, id, at_front)
  call('HSET', TASK .. id, 'state', 'scheduled')
  join(lane, id, at_front)
end

-- A task that another program put in our queue has no lane. It gets one of no
-- tenant, and from there becomes a dead letter.
local function lane_of(id)
  local fields = call('HMGET', TASK .. id, 'lane', 'state')
  if fields[2] and not fields[1] then
    call('HSET', TASK .. id, 'lane', ':')
    return ':'
  end
  return fields[1]
end
