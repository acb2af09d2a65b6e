-- One turn of a worker: record what it finished, move what is due, and hand it
-- tasks for its free slots.
local worker, sequence, confirmed = arg(), arg(), tonumber(arg())
local sweeping, stopping, lease_s = arg() == '1', arg() == '1', tonumber(arg())
local slots = {
  want = tonumber(arg()), free = tonumber(arg()), all = tonumber(arg()), reserve = tonumber(arg()),
  bytes_each = tonumber(arg()), bytes = 0,
}
local settings = {
  day = arg(), history_count = tonumber(arg()), history_ms = arg(), retention_s = tonumber(arg()),
  disable_after_ms = tonumber(arg()), disable_after = arg(), notify_tenant = arg(),
}

local WORKER = OWN .. 'worker:' .. worker
local previous = call('GET', WORKER) or '0'
if tonumber(previous) > tonumber(sequence) then return redis.error_reply('ERR a later step overtook this one') end

run_even_if_full()
call('SET', WORKER, sequence, 'EX', 600)

-- The worker never saw the reply to its last step, or the tasks in it.
if tonumber(previous) > confirmed then
  local holders, lost = call('HGETALL', HOLDERS), {}
  for i = 1, #holders, 2 do
    if holders[i + 1] == worker .. ':' .. previous then lost[#lost + 1] = holders[i] end
  end
  give_back(lost, false)
end

settle(settings, tonumber(arg()))
if sweeping then sweep(settings) end
local sweep_again = unfinished
flush_events()
forward_due()
flush_lanes()
place_all(slots)
local haul = take(slots, worker .. ':' .. sequence, lease_s)
place_all(slots)
save_gates()

local backlog = call('EXISTS', OWN .. 'ready') == 1
local again = unfinished or (backlog and haul.cut_short and haul.visited > 0 and slots.free > 0)
if backlog and (#haul.ids > 0 or stopping) and call('GET', OWN .. 'hungry') ~= worker then ring() end
if not (again or stopping) then call('SET', OWN .. 'hungry', worker) end

local function first_score(key)
  return tonumber(call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]) or 2 ^ 50
end
local due_ms = min(first_score(ASYNQ .. 'retry') * 1000, first_score(OWN .. 'timers'), now_ms + 60000)

local function flag(value) return value and 1 or 0 end
local notices = sweeping and call('EXISTS', OWN .. 'notices') == 1
return {math.ceil(due_ms - now_ms), flag(again), flag(sweep_again), flag(backlog), flag(notices), haul.events, haul.groups}
