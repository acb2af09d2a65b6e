-- Shares a worker's free slots among the ready tenants, and each tenant's share
-- among its ready lanes, those with the least in flight first.
--
-- The worker's last slots are a reserve, so that endpoints that hang or flood
-- cannot take them all. Its terms tighten as it is used up:
--   its first half: lanes with little in flight;
--   the next quarter: of a tenant with much in flight, only light lanes;
--   the last quarter: only tenants with little in flight.
local MOST_LANES, MOST_BYTES = 128, 2 * 1024 * 1024 -- bound the script's time
local BATCH_TASKS = 8
local STALL_MEMORY_MS, REST_MS = 30000, 1000

local function is_crowding(slots, tenant)
  return slots.free * 2 <= slots.reserve and tenant.busy >= math.ceil(slots.free / 4)
end

-- The requests in flight below which a lane of this tenant gets another slot.
local function lane_cap(slots, tenant)
  if slots.free > slots.reserve then return TOP_RANK + 1 end
  if slots.free * 4 <= slots.reserve and is_crowding(slots, tenant) then return 0 end
  return math.ceil(slots.free / 16)
end

-- An endpoint that has just timed out would only tie up the reserve. It may try
-- a single request, while most of that is free.
local function must_rest(slots, lane)
  if slots.free > slots.reserve or now_ms - lane.stalled_ms >= STALL_MEMORY_MS then return false end
  return lane.busy > 0 or slots.free * 4 <= slots.reserve * 3
end

local function read_event(event, slots, haul)
  local found = haul.known[event]
  if not found then
    local tail = call('HGET', EVENT .. event, 'tail') or ''
    found = {number = #haul.events / 2 + 1, size = #tail}
    haul.known[event], haul.events[#haul.events + 1] = found, event
    haul.events[#haul.events + 1] = tail
    slots.bytes = slots.bytes + #tail
  end
  return found.number, found.size
end

local function may_take(slots, lane)
  return slots.want > 0 and slots.bytes < MOST_BYTES and min(lane.busy, TOP_RANK) < lane_cap(slots, lane.tenant)
end

local function take_from(lane, share, slots, haul)
  lane.moved, lane.passed_over = true, lane.busy > 0
  if must_rest(slots, lane) then
    lane.rest_until = now_ms + REST_MS
    return 0
  end
  if is_crowding(slots, lane.tenant) and not is_light(lane, call('LLEN', lane.list), slots) then return 0 end
  local n = min(lane_allows(lane), share, slots.want)
  if n < 1 or not may_take(slots, lane) then return 0 end
  if n == share then haul.cut_short = true end

  local ids = call('LPOP', lane.list, n) or {}
  local group, took = {lane.name, lane.record, lane.revision, lane.disabled}, 0
  for i, id in ipairs(ids) do
    if not may_take(slots, lane) then
      local rest = {}
      for j = #ids, i, -1 do rest[#rest + 1] = ids[j] end
      call_with('LPUSH', lane.list, rest)
      break
    end
    local key = TASK .. id
    local f = call('HMGET', key, 'msg', 'state', 'attempts', 'crashes', 'replayed', 'event')
    if f[2] == 'scheduled' then
      call('HSET', key, 'state', 'active')
      local msg, event, event_size = f[1] or '', 0, 0
      if f[6] then event, event_size = read_event(f[6], slots, haul) end
      local weight = 1 + floor((#msg + event_size) / slots.bytes_each)
      slots.free, slots.want, slots.bytes = slots.free - weight, slots.want - weight, slots.bytes + #msg
      add_busy(lane, 1)
      took = took + 1
      haul.ids[#haul.ids + 1] = id
      local at = #group
      group[at + 1], group[at + 2], group[at + 3] = id, msg, event
      group[at + 4], group[at + 5], group[at + 6] = tonumber(f[3]) or 0, tonumber(f[4]) or 0, f[5] and 1 or 0
    else
      haul.cut_short = true
      -- Archived by one of Asynq's own tools while it waited.
      if f[2] == 'archived' then bury(lane.name, id) end
    end
  end

  if took > 0 then
    lane.passed_over = false
    haul.groups[#haul.groups + 1] = group
    if lane.interval > 0 then remember(lane, 'next_us', next_turn(lane) + took * lane.interval) end
  end
  return took
end

-- How many of `total` slots one of `among` gets. A batch costs Redis less than
-- its tasks would singly, but each needs a connection of its own. So a batch
-- stays within `portion`: what its lane would come to hold in any case.
local function part(total, among, portion)
  return max(floor(total / among), min(floor(portion), BATCH_TASKS), 1)
end

local function take_for(tenant, share, portion, slots, haul)
  tenant.moved = true
  local limit = min(share, MOST_LANES - haul.visited)
  local cap = lane_cap(slots, tenant)
  if cap == 0 then return end
  if is_crowding(slots, tenant) then cap = LIGHT_RANK + 1 end
  local names = call('ZRANGEBYSCORE', tenant.ready, '-inf', cap * RANK - 1, 'LIMIT', 0, limit)
  if #names == limit then haul.cut_short = true end
  local ready = #names > 1 and call('ZCARD', tenant.ready) or 1
  for i, name in ipairs(names) do
    local tightened = cap > LIGHT_RANK + 1 and is_crowding(slots, tenant) or lane_cap(slots, tenant) == 0
    if share < 1 or slots.want < 1 or tightened then
      haul.cut_short = true
      return
    end
    haul.visited = haul.visited + 1
    local lane = load_lane(name)
    share = share - take_from(lane, part(share, #names - i + 1, portion / min(ready, lane.crowd)), slots, haul)
  end
end

local function take(slots, holder, lease_s)
  local haul = {groups = {}, ids = {}, events = {}, known = {}, visited = 0, cut_short = false}
  if slots.want < 1 or call('EXISTS', ASYNQ .. 'paused') == 1 then return haul end

  local names = call('ZRANGE', OWN .. 'ready', 0, MOST_LANES - 1)
  local portion = slots.all / max(call('ZCARD', OWN .. 'ready'), 1)
  for i, name in ipairs(names) do
    take_for(load_tenant(name), part(slots.want, #names - i + 1, portion), portion, slots, haul)
    if slots.want < 1 or slots.bytes >= MOST_BYTES or haul.visited >= MOST_LANES or i == MOST_LANES then
      haul.cut_short = true
      break
    end
  end

  local leases, holders, expiry = {}, {}, tostring(now_s + lease_s)
  for i, id in ipairs(haul.ids) do
    leases[2 * i - 1], leases[2 * i] = expiry, id
    holders[2 * i - 1], holders[2 * i] = id, holder
  end
  call_with('ZREM', ASYNQ .. 'scheduled', haul.ids)
  call_with('LPUSH', ACTIVE, haul.ids)
  call_with('ZADD', LEASE, leases)
  call_with('HSET', HOLDERS, holders)
  return haul
end
