-- Which server has each room's name and each token's seat, and where a new room goes.

-- A server keeps a new room unless it is fuller than the lightest by this part of its own spare capacity, since sending a
-- client on costs a handshake.
local MARGIN = 0.1

-- The living servers of this game that take rooms and have lately been heard from, with the least load among them.
local function lightest_servers(operation)
  local servers, least = {}, math.huge
  for _, offer in ipairs(operation.offers) do
    local found = call('ZRANGE', PREFIX .. (operation.is_web and 'web_loads:' or 'loads:') .. offer, 0, 7, 'WITHSCORES')
    for index = 1, #found, 2 do
      local server, load = found[index], tonumber(found[index + 1])
      if is_rival(server) and lease_of(server) > now + LEASE / 2 then
        table.insert(servers, { address = address_for(operation, server), load = load })
        least = math.min(least, load)
      end
    end
  end
  return servers, least
end

-- Gives nothing if the room is to open here, and otherwise the answer.
local function other_server(operation)
  if operation.elsewhere then
    local servers, least = lightest_servers(operation)
    local is_heavier = batch.load - least > MARGIN * math.max(0, 1 - batch.load)
    -- A web client's friends could not be sent to a room on a server with no web address.
    local should_leave = not operation.here or not address_for(operation, me)
    if #servers > 0 and (is_heavier or should_leave) then
      local choices = {}
      for _, server in ipairs(servers) do
        if server.load <= least + MARGIN / 2 and (server.load < batch.load or should_leave) then
          table.insert(choices, server.address)
        end
      end
      return { 'open_at', choices[1 + operation.luck % #choices] }
    end
  end
  return not operation.here and { 'nowhere' } or nil
end

local function take(kind, key, earlier, record)
  if earlier ~= me then
    if earlier then call('SREM', PREFIX .. kind .. ':' .. earlier, key) end
    call('SADD', PREFIX .. kind .. ':' .. me, key)
  end
  call('HSET', PREFIX .. kind, key, record)
end

local function owner_of_name(key)
  return call('HGET', PREFIX .. 'names', key)
end

local function free_name(key, server)
  call('SREM', PREFIX .. 'names:' .. server, key)
  if owner_of_name(key) == server then
    call('HDEL', PREFIX .. 'names', key)
    unlist(key)
  end
end

function operations.locate(operation)
  local owner = owner_of_name(operation.key)
  if is_rival(owner) then return { 'owner', address_for(operation, owner) } end
  local is_ours = is_alive(owner)
  if not is_ours and is_filling() then return { 'filling' } end
  if is_ours and operation.here then operation.elsewhere = false end
  local answer = other_server(operation)
  if answer then return answer end
  if owner ~= me then
    take('names', operation.key, owner, me)
    unlist(operation.key)
  end
  return { 'claimed' }
end

-- For a name that we have been granted, here or before the directory forgot it.
function operations.name(operation)
  local earlier = operation.room and read_room(operation.key)
  local owner = earlier and earlier.owner or owner_of_name(operation.key)
  if is_rival(owner) then return { 'lost' } end
  if owner ~= me then take('names', operation.key, owner, me) end
  if operation.room then list(operation.key, earlier, operation.room) else unlist(operation.key) end
  return { 'done' }
end

-- For a name that has no room here, and that a client of ours may yet be granted.
function operations.unlist(operation)
  if owner_of_name(operation.key) == me then unlist(operation.key) end
  return { 'done' }
end

function operations.free_name(operation)
  free_name(operation.key, me)
  return { 'done' }
end

local function holder_of_seat(key)
  local since, server = string.match(call('HGET', PREFIX .. 'seats', key) or '', '^(%d+) (.+)')
  return server, tonumber(since)
end

local function free_seat(key, server)
  call('SREM', PREFIX .. 'seats:' .. server, key)
  if holder_of_seat(key) == server then call('HDEL', PREFIX .. 'seats', key) end
end

-- The later member keeps a seat. The earlier one's server finds that out when it next renews its lease.
function operations.seat(operation)
  local holder, since = holder_of_seat(operation.key)
  if holder ~= me and is_alive(holder) then
    if operation.claim == 'doubted' or (operation.claim == 'repeated' and since > now - operation.age and is_rival(holder)) then
      return { 'lost' }
    end
    call('SADD', PREFIX .. 'doubts:' .. holder, operation.key)
  end
  take('seats', operation.key, holder, (now - operation.age) .. ' ' .. me)
  return { 'done' }
end

function operations.free_seat(operation)
  free_seat(operation.key, me)
  return { 'done' }
end
