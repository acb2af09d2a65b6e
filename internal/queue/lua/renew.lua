-- Extends the leases that still exist, by the clock that expires them.
local expiry = now_s + arg()
run_even_if_full()
for i = 2, #ARGV do call('ZADD', ASYNQ .. 'lease', 'XX', expiry, ARGV[i]) end
return 0
