-- Runs work, which returns a list that opens with how many tasks it changed.
-- go-redis sends a command again when its reply is lost, and a second run would
-- find the tasks gone or dead anew. It gets the first run's answer instead.
local function once(work)
  local key = OWN .. 'answer:' .. arg()
  local answer = call('LRANGE', key, 0, -1)
  if #answer > 0 then return answer end
  run_even_if_full()
  answer = work()
  if answer[1] > 0 then
    call_with('RPUSH', key, answer)
    call('EXPIRE', key, 120)
  end
  return answer
end
