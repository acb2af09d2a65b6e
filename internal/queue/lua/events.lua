-- An event that tasks share is deleted with the last of them.
local let_go = {}

local function release_event(event)
  if event and event ~= '' then let_go[event] = (let_go[event] or 0) - 1 end
end

local function flush_events()
  for event, change in pairs(let_go) do
    local key = EVENT .. event
    if call('HINCRBY', key, 'tasks', change) <= 0 then call('DEL', key) end
  end
end
