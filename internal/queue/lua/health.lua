-- Follows how each endpoint fares, and disables those that are gone.
local WARN_AFTER_MS = 3600 * 1000
-- Failures further apart than this are separate mishaps of a quiet endpoint.
local LONGEST_GAP_MS = 24 * 3600 * 1000

-- Leaves a notice for a worker to send. The operators' own endpoints cause
-- none, or a failing one would be told about itself for ever.
local function notify(settings, lane, kind, reason)
  if settings.notify_tenant == '' or settings.notify_tenant == lane.tenant.name then return end
  call('HSET', OWN .. 'notices', string.format('%s %.0f %s', kind, now_ms, lane.name), reason)
end

local function disable(settings, lane, reason)
  local revision = string.format('%.0f', now_us) .. lane.revision
  call('HSET', lane.key, 'disabled', reason, 'disabled_ms', now_ms, 'revision', revision)
  call('ZREM', OWN .. 'active:' .. lane.tenant.name, lane.name)
  call('HDEL', OWN .. 'routes:' .. lane.tenant.name, lane.name)
  call('HSET', OWN .. 'routes:' .. lane.tenant.name, ':revision', revision)
  lane.disabled, lane.revision, lane.interval = reason, revision, 0
  notify(settings, lane, 'disabled', reason)
end

local function note_success(lane)
  widen(lane)
  remember(lane, 'proven', 1)
  remember(lane, 'stalled_ms', 0)
  remember(lane, 'failing_ms', 0)
end

local function note_failure(settings, lane, signal, reason, gave_up)
  if signal == 'overloaded' or signal == 'stalled' then narrow(lane) end
  if signal == 'stalled' then
    remember(lane, 'stalled_ms', now_ms)
    remember(lane, 'proven', 0)
  end
  if signal == 'gone' then return disable(settings, lane, 'the endpoint answered 410 Gone') end

  if lane.failing_ms == 0 or now_ms - lane.failed_ms > LONGEST_GAP_MS then remember(lane, 'failing_ms', now_ms) end
  remember(lane, 'failed_ms', now_ms)
  local failing_for = now_ms - lane.failing_ms
  if settings.disable_after_ms > 0 and failing_for >= settings.disable_after_ms then
    return disable(settings, lane, 'every attempt failed for ' .. settings.disable_after .. '; the last: ' .. reason)
  end
  if (gave_up or failing_for >= WARN_AFTER_MS) and not lane.warning_checked then
    lane.warning_checked = true
    -- Once for each run of failures, and at most hourly if the endpoint flaps.
    local warned_ms = tonumber(call('HGET', lane.key, 'warned_ms')) or 0
    if warned_ms < lane.failing_ms and now_ms - warned_ms >= WARN_AFTER_MS then
      remember(lane, 'warned_ms', now_ms)
      notify(settings, lane, 'failing', reason)
    end
  end
end
