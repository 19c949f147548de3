-- Public rooms, and their indexes: `places` and `joinable` for lists, and `open` for quick play.
-- A room's terms are one text, with a line feed after each.

local PUBLIC = PREFIX .. 'public'

-- Four numbers, two flags and four texts. Packed as a table, each record would repeat the names of its fields.
local RECORD = '<I4I4I4I4BBssss'

local function write_room(key, room)
  call('HSET', PUBLIC, key, struct.pack(RECORD, room.players, room.reserved, room.quick_arrivals, room.size,
    room.is_open and 1 or 0, room.is_joinable and 1 or 0, room.owner, room.terms, room.opened_for, room.listed_as))
end

local function read_room(key)
  local record = call('HGET', PUBLIC, key)
  if not record then return nil end
  local players, reserved, quick_arrivals, size, is_open, is_joinable, owner, terms, opened_for, listed_as =
    struct.unpack(RECORD, record)
  return {
    players = players, reserved = reserved, quick_arrivals = quick_arrivals, size = size, is_open = is_open == 1,
    is_joinable = is_joinable == 1, owner = owner, terms = terms, opened_for = opened_for, listed_as = listed_as,
  }
end

-- The game has its version, after a tab.
local function game_and_name(key)
  return string.match(key, '^([^\t]*\t[^\t]*)\t(.*)')
end

local function place_of(room)
  return string.match(room.listed_as, '^[^\b]*')
end

-- An entry is a term and an ending. With no ending, a room has no entries.
local function change_index(index, game, old_terms, old_ending, terms, ending)
  if old_ending == ending and (not ending or old_terms == terms) then return end
  local key = PREFIX .. index .. game
  if old_ending then
    local entries = {}
    for term in string.gmatch(old_terms, '[^\n]*\n') do entries[#entries + 1] = term .. old_ending end
    call('ZREM', key, unpack(entries))
  end
  if ending then
    local entries = {}
    for term in string.gmatch(terms, '[^\n]*\n') do
      entries[#entries + 1] = '0'
      entries[#entries + 1] = term .. ending
    end
    call('ZADD', key, unpack(entries))
  end
end

-- A room's terms in `open` and their ending, if it is there. The fullest sorts first.
local function open_entries(room, name)
  if room.is_open and (room.size == 0 or room.players + room.reserved < room.size) then
    return room.terms .. room.opened_for, string.format('%08x', 0x7fffffff - room.players - room.reserved) .. name
  end
end

local function set_reserved(key, room, reserved)
  local game, name = game_and_name(key)
  local old_terms, old_ending = open_entries(room, name)
  room.reserved = reserved
  change_index('open:', game, old_terms, old_ending, open_entries(room, name))
  write_room(key, room)
end

-- Stands for a room that is not listed, and so is in no index.
local UNLISTED = {}

local function change_indexes(game, name, old, new)
  local old_terms, old_ending = open_entries(old, name)
  change_index('open:', game, old_terms, old_ending, open_entries(new, name))
  change_index('places:', game, old.terms, old.listed_as, new.terms, new.listed_as)
  change_index('joinable:', game, old.terms, old.is_joinable and old.listed_as or nil,
    new.terms, new.is_joinable and new.listed_as or nil)
end

local function unlist(key)
  local earlier = read_room(key)
  if not earlier then return end
  local game, name = game_and_name(key)
  call('HDEL', PREFIX .. 'listings:' .. game, place_of(earlier))
  call('HDEL', PUBLIC, key)
  call('ZREM', PREFIX .. 'reservations', key)
  change_indexes(game, name, earlier, UNLISTED)
end

-- `earlier` is what `read_room` gives for it.
local function list(key, earlier, room)
  local game, name = game_and_name(key)
  local listings, place = PREFIX .. 'listings:' .. game, place_of(room)
  room.owner, room.reserved = me, 0
  if earlier then
    room.reserved = math.max(0, earlier.reserved - math.max(0, room.quick_arrivals - earlier.quick_arrivals))
    if room.listed_as ~= earlier.listed_as and place ~= place_of(earlier) then call('HDEL', listings, place_of(earlier)) end
  elseif room.opened_for ~= '' and room.size > 0 then
    call('SET', PREFIX .. 'size:' .. game .. string.sub(room.opened_for, 1, -2), room.size, 'PX', LEASE)
  end
  write_room(key, room)
  call('HSET', listings, place, me .. '\n' .. room.listing)
  change_indexes(game, name, earlier or UNLISTED, room)
end
