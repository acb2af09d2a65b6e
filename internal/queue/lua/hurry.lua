-- Makes retries due: one by id, or a batch of those that are not yet.
return once(function()
  local RETRY, mode, which = ASYNQ .. 'retry', arg(), arg()
  local ids = {}
  if mode == 'batch' then
    ids = call('ZRANGEBYSCORE', RETRY, '(' .. now_s, '+inf', 'LIMIT', 0, which)
  elseif call('ZSCORE', RETRY, which) then
    ids = {which}
  end
  for _, id in ipairs(ids) do call('ZADD', RETRY, now_s, id) end
  ring()
  return {#ids}
end)
