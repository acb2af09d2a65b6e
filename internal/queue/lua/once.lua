-- Runs work, which returns how many tasks it changed and how many it found.
-- go-redis sends a command again when its reply is lost, and a second run would
-- find the tasks gone or dead anew. It gets the first run's answer instead.
local function once(work)
  local key = OWN .. 'answer:' .. arg()
  local answer = call('HMGET', key, 'changed', 'found')
  if answer[1] then return {tonumber(answer[1]), tonumber(answer[2])} end
  run_even_if_full()
  local changed, found = work()
  if changed > 0 then
    call('HSET', key, 'changed', changed, 'found', found)
    call('EXPIRE', key, 120)
  end
  return {changed, found}
end
