-- Replays or purges dead letters: one by id, or a batch from an index. Returns
-- how many it changed, how many it found, and the score that it reached.

local function named_letter(id, lane_prefix)
  local fields = call('HMGET', TASK .. id, 'lane', 'state', 'failed_us')
  local is_letter = fields[2] == 'archived' or fields[3]
  return is_letter and fields[1] and string.sub(fields[1], 1, #lane_prefix) == lane_prefix and {id} or {}
end

return once(function()
  local action, mode = arg(), arg()
  local ids, index_key, reached
  if mode == 'id' then
    ids = named_letter(arg(), arg())
  else
    index_key = arg()
    ids = call('ZRANGEBYSCORE', index_key, arg(), arg(), 'LIMIT', 0, arg())
    reached = #ids > 0 and string.format('%.0f', tonumber(call('ZSCORE', index_key, ids[#ids]))) or nil
  end

  local changed = 0
  for _, id in ipairs(ids) do
    local lane, state = unpack(call('HMGET', TASK .. id, 'lane', 'state'))
    if not lane then
      call('ZREM', index_key, id)
    elseif action == 'purge' then
      -- A replay that is under way is a delivery again, and is not ours to drop.
      if state == 'archived' or state == 'completed' then
        purge(lane, id)
        changed = changed + 1
      end
    elseif state == 'archived' or (state == 'pending' and mode == 'index') then
      revive(lane, id)
      -- One that Asynq's own tools have run is put in line by the next sweep.
      if state == 'archived' then rejoin(lane, id) end
      changed = changed + 1
    end
  end
  flush_events()
  if flush_lanes() then ring() end
  return {changed, #ids, reached}
end)
