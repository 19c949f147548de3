-- Quick play, as `rooms::lobby` does it on one server.

-- In case a server dies with a permit to open a room.
local LONGEST_PERMIT = 2000

local ENTRIES_AT_ONCE = 16

local function is_at_most(one, other)
  local high, other_high = tonumber(string.sub(one, 1, 8), 16), tonumber(string.sub(other, 1, 8), 16)
  if high ~= other_high then return high < other_high end
  return tonumber(string.sub(one, 9), 16) <= tonumber(string.sub(other, 9), 16)
end

-- Where a term that starts with this text begins.
local function find_term(terms, text)
  if string.sub(terms, 1, #text) == text then return 1 end
  local line_feed = string.find(terms, '\n' .. text, 1, true)
  return line_feed and line_feed + 1
end

-- A number's term ends in 16 hexadecimal digits.
local function is_in_range(terms, range)
  if range.first == range.last then return find_term(terms, range.first .. '\n') end
  local start = find_term(terms, string.sub(range.first, 1, -17))
  if not start then return false end
  local number = string.sub(terms, start + #range.first - 16, start + #range.first - 1)
  return is_at_most(string.sub(range.first, -16), number) and is_at_most(number, string.sub(range.last, -16))
end

local function suits(room, name, operation)
  for _, refuser in ipairs(operation.refused_by) do
    if refuser == name then return false end
  end
  for _, range in ipairs(operation.ranges) do
    if not is_in_range(room.terms, range) then return false end
  end
  if operation.is_web and is_rival(room.owner) and not web_address_of(room.owner) then return false end
  return is_alive(room.owner) and call('SISMEMBER', PREFIX .. 'full', room.owner) == 0
end

local function bounds(range)
  return '[' .. range.first .. '\n', '(' .. range.last .. '\v'
end

-- Gives the fullest match that it finds, and whether it has seen the whole range.
local function search(range, operation)
  local index, start, stop = PREFIX .. 'open:' .. operation.game, bounds(range)
  local best, matches, examined = nil, 0, 0
  -- With one term and no other condition, the first room nearly always suits.
  local at_once = #operation.ranges == 1 and range.first == range.last and 1 or ENTRIES_AT_ONCE
  while examined < operation.most_examined do
    local entries = call('ZRANGEBYLEX', index, start, stop, 'LIMIT', 0, at_once)
    for _, entry in ipairs(entries) do
      local name = string.match(entry, '\n........(.*)')
      local room = read_room(operation.game .. '\t' .. name)
      if room and suits(room, name, operation) then
        if not best or room.players + room.reserved > best.players + best.reserved then best, room.name = room, name end
        matches = matches + 1
        if range.first == range.last or matches == operation.enough_matches then return best end
      end
    end
    if #entries < at_once then return best, true end
    start, examined, at_once = '(' .. entries[#entries], examined + #entries, ENTRIES_AT_ONCE
  end
  return best, false
end

local function find_room(operation)
  local shortest, fewest = operation.ranges[1], math.huge
  for _, range in ipairs(#operation.ranges > 1 and operation.ranges or {}) do
    local count = call('ZLEXCOUNT', PREFIX .. 'open:' .. operation.game, bounds(range))
    -- In one term's rooms the first match is the best, and in a range it takes many to tell.
    if range.first ~= range.last then count = count * operation.enough_matches end
    if count < fewest then shortest, fewest = range, count end
  end
  local room, has_seen_all = search(shortest, operation)
  if room or has_seen_all then return room end
  return (search(operation.opened_for, operation))
end

-- A few at a time, which is still more than are made.
local function end_reservations()
  for _, key in ipairs(call('ZRANGEBYSCORE', PREFIX .. 'reservations', '-inf', now, 'LIMIT', 0, 4)) do
    call('ZREM', PREFIX .. 'reservations', key)
    local room = read_room(key)
    if room and room.reserved > 0 then set_reserved(key, room, 0) end
  end
end

function operations.quick_play(operation)
  end_reservations()
  local room = operation.is_seeking and find_room(operation)
  if room then
    local key = operation.game .. '\t' .. room.name
    set_reserved(key, room, room.reserved + 1)
    call('ZADD', PREFIX .. 'reservations', now + operation.reservation, key)
    return { 'seat', is_rival(room.owner) and address_for(operation, room.owner) or '', room.name }
  end
  if is_filling() then return { 'filling' } end
  local permits = PREFIX .. 'turns:' .. operation.search_key
  -- Rooms may open side by side, as long as those who are waiting will fill them all.
  local size = tonumber(call('GET', PREFIX .. 'size:' .. operation.search_key)) or math.huge
  local most_permits = math.max(1, math.floor(operation.waiting / size))
  if (tonumber(call('GET', permits)) or 0) >= most_permits then return { 'wait' } end
  local answer = other_server(operation)
  if answer then return answer end
  call('INCR', permits)
  call('PEXPIRE', permits, LONGEST_PERMIT)
  return { 'permit' }
end

function operations.end_permit(operation)
  local permits = PREFIX .. 'turns:' .. operation.search_key
  if call('DECR', permits) <= 0 then call('DEL', permits) end
  return { 'done' }
end
