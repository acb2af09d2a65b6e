-- Records what a worker did with the tasks that it held.
local HOLDERS, ACTIVE, LEASE = OWN .. 'holders', ASYNQ .. 'active', ASYNQ .. 'lease'
local REPLAYED_KEPT_S = 30 * 86400
local STATS_KEPT_S = 90 * 86400

local function deactivate(ids)
  -- LREM scans, and requests that hang pile up at the list's old end. One
  -- step's tasks are mostly of an age, so one of them shows the nearer end.
  local from = '-1'
  if #ids > 8 and (call('LPOS', ACTIVE, ids[1]) or 0) * 2 < call('LLEN', ACTIVE) then from = '1' end
  for _, id in ipairs(ids) do call('LREM', ACTIVE, from, id) end
  call_with('ZREM', LEASE, ids)
  call_with('HDEL', HOLDERS, ids)
end

-- Returns active tasks to the front of their lanes, with no attempt used.
local function give_back(ids, crashed)
  deactivate(ids)
  for _, id in ipairs(ids) do
    local lane = lane_of(id)
    if lane then
      add_busy(load_lane(lane), -1)
      if crashed then call('HINCRBY', TASK .. id, 'crashes', 1) end
      rejoin(lane, id, true)
    end
  end
end

local function keep_history(settings, lane)
  local key = OWN .. 'history:' .. lane.name
  local length = call_with('LPUSH', key, lane.history)
  if length > SHORT_HISTORY and length - #lane.history <= SHORT_HISTORY then
    call('SADD', OWN .. 'long-histories', key)
  end
  if length > settings.history_count then
    call('LTRIM', key, '0', tostring(settings.history_count - 1))
  else
    -- An entry opens with the time at which it expires. Readers skip those
    -- that have, so it is enough to drop them faster than new ones come.
    for _ = 1, #lane.history + 4 do
      if tonumber(string.match(call('LINDEX', key, '-1') or '', '^%d+') or now_ms) >= now_ms then break end
      call('RPOP', key)
    end
  end
  call('PEXPIRE', key, settings.history_ms)
end

local function count(name, day, n)
  if n == 0 then return end
  call('INCRBY', ASYNQ .. name, n)
  if call('INCRBY', ASYNQ .. name .. ':' .. day, n) == n then call('EXPIRE', ASYNQ .. name .. ':' .. day, STATS_KEPT_S) end
end

-- An outcome is six arguments, and a failure six more. They are read in place,
-- since a table for each would be much of a step's cost.
local function is_failure(verb) return verb == 'retry' or verb == 'dead' end

local function read_holders(n)
  local ids, at = {}, cursor
  for i = 1, n do
    ids[i] = ARGV[at + 2]
    at = at + (is_failure(ARGV[at + 1]) and 12 or 6)
  end
  return call_with('HMGET', HOLDERS, ids)
end

local function fail(settings, lane, verb, id, msg, attempts, detail, signal, reason, revision)
  local key = TASK .. id
  if msg ~= '' then call('HSET', key, 'msg', msg) end
  if verb == 'retry' then
    call('HSET', key, 'state', 'retry', 'attempts', attempts)
    call('ZADD', ASYNQ .. 'retry', (now_ms + 1 + detail) / 1000, id)
  else
    call('HSET', key, 'failure', detail)
    bury(lane.name, id)
  end
  -- A failure of the registration as it was says nothing of it as it is.
  if signal ~= '' and revision == lane.revision and lane.disabled == '' then
    note_failure(settings, lane, signal, reason, verb == 'dead')
  end
end

local function settle(settings, n)
  local holders = read_holders(n)
  local released, finished, processed, failed = {}, {}, 0, 0
  for i = 1, n do
    local verb, id, holder, lane_name, event, history = unpack(ARGV, cursor + 1, cursor + 6)
    cursor = cursor + (is_failure(verb) and 12 or 6)
    local held = holders[i] == holder
    local delivered = verb == 'done' or verb == 'redeemed' or verb == 'passed'
    -- A success that comes after its lease ran out still saves a repeat.
    if held or (delivered and call('ZREM', ASYNQ .. 'scheduled', id) == 1) then
      local lane = load_lane(lane_name)
      if held then
        released[#released + 1] = id
        add_busy(lane, -1)
      end
      if delivered then note_success(lane) end

      if is_failure(verb) then
        fail(settings, lane, verb, id, unpack(ARGV, cursor - 5, cursor))
        failed = failed + 1
      elseif (verb == 'redeemed' or not held) and call('HEXISTS', TASK .. id, 'replayed') == 1 then
        call('HSET', TASK .. id, 'state', 'completed')
        call('ZADD', ASYNQ .. 'completed', now_s + REPLAYED_KEPT_S, id)
      else
        finished[#finished + 1] = TASK .. id
        release_event(event)
        if verb == 'passed' or verb == 'flunked' then call('SET', OWN .. 'test:' .. id, history, 'EX', 60) end
      end
      processed = processed + 1
      if history ~= '' then
        lane.history = lane.history or {}
        lane.history[#lane.history + 1] = history
      end
    end
  end

  deactivate(released)
  if #finished > 0 then call('DEL', unpack(finished)) end
  for _, lane in pairs(lanes) do
    if lane.history then keep_history(settings, lane) end
  end
  count('processed', settings.day, processed)
  count('failed', settings.day, failed)
end
