-- Quick play, as `rooms::lobby` does it on one server.

-- In case a server dies with the turn to open a room.
local LONGEST_TURN = 2000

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
local function is_in_span(terms, span)
  if span.first == span.last then return find_term(terms, span.first .. '\n') end
  local start = find_term(terms, string.sub(span.first, 1, -17))
  if not start then return false end
  local number = string.sub(terms, start + #span.first - 16, start + #span.first - 1)
  return is_at_most(string.sub(span.first, -16), number) and is_at_most(number, string.sub(span.last, -16))
end

local function suits(room, name, step)
  for _, refuser in ipairs(step.refused_by) do
    if refuser == name then return false end
  end
  for _, span in ipairs(step.spans) do
    if not is_in_span(room.terms, span) then return false end
  end
  if step.is_web and is_rival(room.owner) and not web_address_of(room.owner) then return false end
  return is_alive(room.owner) and call('SISMEMBER', PREFIX .. 'full', room.owner) == 0
end

local function bounds(span)
  return '[' .. span.first .. '\n', '(' .. span.last .. '\v'
end

-- Gives the fullest match that it finds, and whether it has seen the whole span.
local function search(span, step)
  local index, start, stop = PREFIX .. 'open:' .. step.game, bounds(span)
  local best, matches, examined = nil, 0, 0
  -- With one term and no other condition, the first room nearly always suits.
  local at_once = #step.spans == 1 and span.first == span.last and 1 or ENTRIES_AT_ONCE
  while examined < step.most_examined do
    local entries = call('ZRANGEBYLEX', index, start, stop, 'LIMIT', 0, at_once)
    for _, entry in ipairs(entries) do
      local name = string.match(entry, '\n........(.*)')
      local room = read_room(step.game .. '\t' .. name)
      if room and suits(room, name, step) then
        if not best or room.players + room.reserved > best.players + best.reserved then best, room.name = room, name end
        matches = matches + 1
        if span.first == span.last or matches == step.enough_matches then return best end
      end
    end
    if #entries < at_once then return best, true end
    start, examined, at_once = '(' .. entries[#entries], examined + #entries, ENTRIES_AT_ONCE
  end
  return best, false
end

local function find_room(step)
  local shortest, fewest = step.spans[1], math.huge
  for _, span in ipairs(#step.spans > 1 and step.spans or {}) do
    local count = call('ZLEXCOUNT', PREFIX .. 'open:' .. step.game, bounds(span))
    -- In one term's rooms the first match is the best, and in a range it takes many to tell.
    if span.first ~= span.last then count = count * step.enough_matches end
    if count < fewest then shortest, fewest = span, count end
  end
  local room, has_seen_all = search(shortest, step)
  if room or has_seen_all then return room end
  return (search(step.opened_for, step))
end

-- A few at a time, which is still more than are made.
local function end_reservations()
  for _, key in ipairs(call('ZRANGEBYSCORE', PREFIX .. 'reservations', '-inf', now, 'LIMIT', 0, 4)) do
    call('ZREM', PREFIX .. 'reservations', key)
    local room = read_room(key)
    if room and room.reserved > 0 then set_reserved(key, room, 0) end
  end
end

function steps.quick_play(step)
  end_reservations()
  local room = step.is_seeking and find_room(step)
  if room then
    local key = step.game .. '\t' .. room.name
    set_reserved(key, room, room.reserved + 1)
    call('ZADD', PREFIX .. 'reservations', now + step.reservation, key)
    return { 'seat', is_rival(room.owner) and address_for(step, room.owner) or '', room.name }
  end
  if is_filling() then return { 'filling' } end
  local turns = PREFIX .. 'turns:' .. step.wish
  -- Rooms may open side by side, as long as those who are waiting will fill them all.
  local size = tonumber(call('GET', PREFIX .. 'size:' .. step.wish)) or math.huge
  local most_turns = math.max(1, math.floor(step.waiting / size))
  if (tonumber(call('GET', turns)) or 0) >= most_turns then return { 'wait' } end
  local answer = other_site(step)
  if answer then return answer end
  call('INCR', turns)
  call('PEXPIRE', turns, LONGEST_TURN)
  return { 'turn' }
end

function steps.end_turn(step)
  local turns = PREFIX .. 'turns:' .. step.wish
  if call('DECR', turns) <= 0 then call('DEL', turns) end
  return { 'done' }
end
