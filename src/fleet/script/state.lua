-- The directory's schema, and what every operation needs. The files of this folder are joined into one script, which runs
-- a batch of one server's operations at a time. `docs/fleet-reference.md` lists the keys.
--
-- Lua orders text by the locale, so nothing here compares text but for equality.

local batch = cjson.decode(ARGV[1])
local me, LEASE = batch.server, batch.lease
local FLEET = 'nodestrike:fleet'
local PREFIX = 'nodestrike:' .. batch.schema .. ':'
local call = redis.call

local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Each operation returns a list of texts, the first of which says what kind of answer it is.
local operations = {}

local leases = {}
local function lease_of(server)
  leases[server] = leases[server] or tonumber(call('ZSCORE', PREFIX .. 'leases', server)) or 0
  return leases[server]
end

local function is_alive(server)
  return server and lease_of(server) > now
end

-- A server's id is its address, a space, and a word that is new each time that it joins.
local function address_of(server)
  return string.match(server, '^%S+')
end

-- Another id at our address is ours from before we joined again, or the other process of an upgrade. Those two settle
-- between themselves which of them has a name.
local function is_rival(server)
  return server ~= me and is_alive(server) and address_of(server) ~= address_of(me)
end

local function web_address_of(server)
  return call('HGET', PREFIX .. 'web_addresses', server) or nil
end

-- Where to send this operation's client. It gives nothing if that is a web client, and the server has no web address.
local function address_for(operation, server)
  if operation.is_web then return web_address_of(server) end
  return address_of(server)
end

-- A directory that has lost its data knows of no name until the servers have said which they have.
local function is_filling()
  return tonumber(call('HGET', FLEET, 'filling_until')) > now
end
