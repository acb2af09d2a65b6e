-- The limits of each lane, and its place among those that wait for a worker.
--
-- A lane with waiting tasks is always in one of three places: in its tenant's
-- ready set; in the timers, if its rate limit holds it or it must rest; or nowhere,
-- if its window is full, until a finished attempt places it again. Ready lanes, and
-- the tenants that have any, are ranked by requests in flight, then by time.
-- Light lanes go before all others.
local FIRST_WINDOW, LEAST_WINDOW, DEFAULT_CEILING = 8, 2, 128
local CATCH_UP_US = 20000 -- how late a worker may be and still keep a rate
local LIGHT_BACKLOG, LIGHT_BUSY = 64, 8
local BUSY = OWN .. 'busy'

local tenants, lanes = {}, {}

local function load_tenant(name)
  local tenant = tenants[name]
  if not tenant then
    tenant = {name = name, ready = OWN .. 'ready:' .. name, busy = tonumber(call('HGET', BUSY, name)) or 0}
    tenants[name] = tenant
  end
  return tenant
end

local function load_lane(name)
  local lane = lanes[name]
  if lane then return lane end
  local key = OWN .. 'reg:' .. name
  local f = call('HMGET', key, 'record', 'revision', 'disabled', 'ceiling', 'interval', 'window', 'next_us',
    'stalled_ms', 'failing_ms', 'failed_ms', 'proven', 'crowd')
  local ceiling = tonumber(f[4]) or 0
  lane = {
    name = name, key = key, list = OWN .. 'lane:' .. name, tenant = load_tenant(tenant_of(name)),
    busy = tonumber(call('HGET', BUSY, name)) or 0,
    record = f[1] or '', revision = f[2] or '', disabled = f[3] or '',
    ceiling = ceiling > 0 and ceiling or DEFAULT_CEILING,
    interval = tonumber(f[5]) or 0,
    window = tonumber(f[6]) or (ceiling > 0 and ceiling or FIRST_WINDOW),
    next_us = tonumber(f[7]) or 0,
    stalled_ms = tonumber(f[8]) or 0,
    failing_ms = tonumber(f[9]) or 0,
    failed_ms = tonumber(f[10]) or 0,
    proven = tonumber(f[11]) or 0,
    crowd = tonumber(f[12]) or 1,
  }
  -- Tasks of an inactive registration only have to be buried.
  if lane.record == '' or lane.disabled ~= '' then lane.interval, lane.window = 0, DEFAULT_CEILING end
  lane.was_full = lane.busy >= floor(lane.window)
  lanes[name] = lane
  return lane
end

local function remember(lane, name, value)
  if lane[name] == value or lane.record == '' then return end
  lane[name] = value
  lane.changes = lane.changes or {}
  lane.changes[name] = value
end

local function add_busy(lane, n)
  lane.busy = max(lane.busy + n, 0)
  lane.tenant.busy = max(lane.tenant.busy + n, 0)
  lane.moved = true
end

-- A window grows by a quarter each round trip while it is what holds the lane
-- back, and halves with each sign of overload.
local function widen(lane)
  if lane.was_full then remember(lane, 'window', min(lane.window + 0.25, lane.ceiling)) end
end

local function narrow(lane)
  remember(lane, 'window', min(max(lane.window / 2, LEAST_WINDOW), lane.ceiling))
end

local function next_turn(lane)
  return lane.next_us < now_us - CATCH_UP_US and now_us or lane.next_us
end

-- How many requests the lane's own limits let it start now.
local function lane_allows(lane)
  local n = floor(lane.window) - lane.busy
  if lane.interval > 0 then n = min(n, floor((now_us - next_turn(lane)) / lane.interval) + 1) end
  return n
end

local function rank(busy)
  return min(busy, TOP_RANK) * RANK + now_ms
end

-- A light lane asks for little, and is likely to give its slots back soon. One
-- that has yet to answer gets one chance, unless its tenant has too much out.
local function is_light(lane, waiting, slots)
  if waiting > LIGHT_BACKLOG then return false end
  if lane.proven == 1 then return lane.busy < LIGHT_BUSY end
  return lane.busy == 0 and lane.tenant.busy < slots.reserve
end

local function place_lane(lane, slots)
  local waiting = call('LLEN', lane.list)
  local due_ms = lane.rest_until
  if lane.interval > 0 and lane.next_us > now_us then due_ms = math.ceil(lane.next_us / 1000) end
  local has_room = waiting > 0 and lane.busy < floor(lane.window)
  if has_room and not due_ms then
    local light = is_light(lane, waiting, slots) and not lane.passed_over
    local head_start_ms = floor(HEAD_START_MS / waiting / lane.crowd)
    call('ZADD', lane.tenant.ready, rank(light and LIGHT_RANK or lane.busy) - head_start_ms, lane.name)
  else
    call('ZREM', lane.tenant.ready, lane.name)
    if has_room then call('ZADD', OWN .. 'timers', due_ms, lane.name) end
  end
  lane.moved, lane.tenant.moved = false, true
end

local function place_all(slots)
  for _, lane in pairs(lanes) do
    if lane.moved then place_lane(lane, slots) end
  end
  local ready, idle = {}, {}
  for name, tenant in pairs(tenants) do
    if tenant.moved and call('EXISTS', tenant.ready) == 1 then
      ready[#ready + 1] = rank(tenant.busy)
      ready[#ready + 1] = name
    elseif tenant.moved then
      idle[#idle + 1] = name
    end
    tenant.moved = false
  end
  call_with('ZADD', OWN .. 'ready', ready)
  call_with('ZREM', OWN .. 'ready', idle)
end

local function save_gates()
  local busy, idle = {}, {}
  for _, group in ipairs({tenants, lanes}) do
    for name, gate in pairs(group) do
      if gate.busy > 0 then
        busy[#busy + 1] = name
        busy[#busy + 1] = tostring(gate.busy)
      else
        idle[#idle + 1] = name
      end
      if gate.changes then
        local fields = {}
        for field, value in pairs(gate.changes) do
          fields[#fields + 1] = field
          fields[#fields + 1] = value
        end
        call_with('HSET', gate.key, fields)
      end
    end
  end
  call_with('HSET', BUSY, busy)
  call_with('HDEL', BUSY, idle)
end
