-- Replays or purges dead letters: one by id, or a batch from an index.

local function named_letter(id, lane_prefix)
  local fields = call('HMGET', TASK .. id, 'lane', 'state', 'failed_us')
  local is_letter = fields[2] == 'archived' or fields[3]
  return is_letter and fields[1] and string.sub(fields[1], 1, #lane_prefix) == lane_prefix and {id} or {}
end

local function indexed_letters(key, from, to, limit)
  local ids = call('ZRANGEBYSCORE', key, from, to, 'LIMIT', 0, limit)
  -- Removed first, so that an entry whose task is gone cannot stall the caller.
  call_with('ZREM', key, ids)
  return ids
end

return once(function()
  local action, mode = arg(), arg()
  local ids = (mode == 'id' and named_letter or indexed_letters)(unpack(ARGV, cursor + 1))
  local changed = 0
  for _, id in ipairs(ids) do
    local fields = call('HMGET', TASK .. id, 'lane', 'state')
    if action == 'purge' and fields[1] then
      purge(fields[1], id)
      changed = changed + 1
    elseif fields[2] == 'archived' or (fields[2] == 'pending' and mode == 'index') then
      revive(fields[1], id)
      -- One that Asynq's own tools have run is put in line by the next sweep.
      if fields[2] == 'archived' then rejoin(fields[1], id) end
      changed = changed + 1
    end
  end
  flush_events()
  if flush_lanes() then ring() end
  return changed, #ids
end)
