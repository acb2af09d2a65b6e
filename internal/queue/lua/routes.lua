-- A script, not a plain HGETALL, so that it is read from the master and never
-- from half of a slot that is being moved.
return call('HGETALL', OWN .. 'routes:' .. arg())
