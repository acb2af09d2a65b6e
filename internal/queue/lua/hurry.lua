-- Makes a batch of the retries that are not yet due, due. Returns how many.
local ids = call('ZRANGEBYSCORE', ASYNQ .. 'retry', '(' .. now_s, '+inf', 'LIMIT', 0, arg())
for _, id in ipairs(ids) do call('ZADD', ASYNQ .. 'retry', now_s, id) end
ring()
return #ids
