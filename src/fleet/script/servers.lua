-- The servers and their leases. All that a server has is under its one lease, so an idle room costs nothing.

-- Clearing up after the dead takes at most about a quarter of the directory's time.
local SWEEP, BETWEEN_SWEEPS = 100, 25

local function living_servers()
  return call('ZRANGEBYSCORE', PREFIX .. 'leases', '(' .. now, '+inf')
end

local function record_of(server)
  return cjson.decode(call('HGET', PREFIX .. 'servers', server) or '{"offers":[]}')
end

local function set_lease(server, expiry)
  call('ZADD', PREFIX .. 'leases', expiry, server)
  leases[server] = expiry
end

local function stop_offering(server)
  for _, offer in ipairs(record_of(server).offers) do
    call('ZREM', PREFIX .. 'loads:' .. offer, server)
    call('ZREM', PREFIX .. 'web_loads:' .. offer, server)
  end
end

local function end_lease(server)
  if is_alive(server) then set_lease(server, 0) end
  stop_offering(server)
end

function operations.live_servers()
  return { 'servers', unpack(living_servers()) }
end

-- The latest lease among those at our address. One that rises is a living server's.
function operations.twin()
  local latest = 0
  for _, server in ipairs(living_servers()) do
    if not is_rival(server) then latest = math.max(latest, lease_of(server)) end
  end
  return { 'lease', tostring(latest) }
end

-- Gives the keys of the living. A server that finds them not to be its own leaves again.
function operations.join(operation)
  local schema = call('HGET', FLEET, 'schema')
  if schema and tonumber(schema) ~= batch.schema then return { 'other_schema', schema } end
  local answer, is_seen = { 'keys' }, {}
  for _, server in ipairs(living_servers()) do
    local keys = record_of(server).keys
    if operation.replaces_twins and not is_rival(server) then
      end_lease(server)
    elseif keys and not is_seen[keys] then
      is_seen[keys] = true
      table.insert(answer, keys)
    end
  end
  if not schema then call('HSET', FLEET, 'schema', batch.schema, 'filling_until', now + LEASE) end
  call('PEXPIRE', FLEET, LEASE)
  call('HSET', PREFIX .. 'servers', me, cjson.encode({ keys = operation.keys, offers = {} }))
  set_lease(me, now + LEASE)
  return answer
end

function operations.renew(operation)
  set_lease(me, now + LEASE)
  call('PEXPIRE', FLEET, LEASE)
  -- What we had under an earlier id stays ours until we have sent it all again.
  for _, server in ipairs(operation.earlier_ids) do
    stop_offering(server)
    if is_alive(server) then set_lease(server, operation.is_refilling and now + LEASE or 0) end
  end
  if operation.is_refilling and is_filling() then
    local filling_until = tonumber(call('HGET', FLEET, 'filling_until'))
    call('HSET', FLEET, 'filling_until', math.max(filling_until, now + LEASE / 2))
  end
  stop_offering(me)
  call('HSET', PREFIX .. 'servers', me, cjson.encode({ keys = operation.keys, offers = operation.offers }))
  for _, offer in ipairs(operation.offers) do
    call('ZADD', PREFIX .. 'loads:' .. offer, batch.load, me)
    if operation.web_address then call('ZADD', PREFIX .. 'web_loads:' .. offer, batch.load, me) end
  end
  if operation.web_address then call('HSET', PREFIX .. 'web_addresses', me, operation.web_address) end
  call(operation.is_full and 'SADD' or 'SREM', PREFIX .. 'full', me)
  local living = call('ZCOUNT', PREFIX .. 'leases', '(' .. now, '+inf')
  call('ZADD', PREFIX .. 'keys', now + LEASE / 2, operation.keys)
  call('ZREMRANGEBYSCORE', PREFIX .. 'keys', '-inf', now)
  local sets_of_keys = call('ZCARD', PREFIX .. 'keys')
  return { 'renewed', tostring(living), tostring(sets_of_keys), unpack(call('SPOP', PREFIX .. 'doubts:' .. me, 1000)) }
end

function operations.leave()
  end_lease(me)
  return { 'done' }
end

-- Until this has removed them, a dead server's names and rooms are passed over.
function operations.sweep()
  local server = call('ZRANGEBYSCORE', PREFIX .. 'leases', '-inf', now, 'LIMIT', 0, 1)[1]
  if not server or not call('SET', PREFIX .. 'sweeping', me, 'NX', 'PX', BETWEEN_SWEEPS) then return { 'done' } end
  stop_offering(server)
  local names, seats = call('SPOP', PREFIX .. 'names:' .. server, SWEEP), call('SPOP', PREFIX .. 'seats:' .. server, SWEEP)
  for _, key in ipairs(names) do free_name(key, server) end
  for _, key in ipairs(seats) do free_seat(key, server) end
  if #names < SWEEP and #seats < SWEEP then
    call('ZREM', PREFIX .. 'leases', server)
    call('HDEL', PREFIX .. 'servers', server)
    call('HDEL', PREFIX .. 'web_addresses', server)
    call('SREM', PREFIX .. 'full', server)
    call('UNLINK', PREFIX .. 'doubts:' .. server)
  end
  return { 'swept' }
end

local NEEDS_NO_LEASE = { twin = true, join = true, live_servers = true, bans = true }

if not NEEDS_NO_LEASE[batch.operations[1].kind] and not (is_alive(me) and call('EXISTS', FLEET) == 1) then
  return redis.error_reply('LAPSED the directory has forgotten this server')
end
local answers = {}
for _, operation in ipairs(batch.operations) do
  table.insert(answers, operations[operation.kind](operation))
end
return answers
