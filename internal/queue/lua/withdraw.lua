-- Deletes a test delivery that no worker has taken.
local id = arg()
if call('ZREM', ASYNQ .. 'scheduled', id) == 0 then return 0 end
call('LREM', OWN .. 'lane:' .. call('HGET', TASK .. id, 'lane'), 1, id)
return call('DEL', TASK .. id)
