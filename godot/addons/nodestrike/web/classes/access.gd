extends RefCounted
## The properties that say how to meet a server, and the checks on them.

const Access := preload("access.gd")
const Address := preload("../link/address.gd")
const Base64 := preload("../wire/base64.gd")
const Enter := preload("../wire/enter.gd")
const Failure := preload("../failure.gd")
const Names := preload("../wire/names.gd")
const ProjectServer := preload("project_server.gd")
const Request := preload("../link/request.gd")
const Ticket := preload("../wire/ticket.gd")

const SECRET_KEY_TAG := "nodestrike-secret-key-"

var token := ""
var server_key := ""
var trust_any_key := false
var connect_timeout := 10.0
var wait_for_room := 5.0
var ticket := ""
var web_address := ""
var tls_options: TLSOptions


func copy() -> Access:
	var other := Access.new()
	for field: Dictionary in get_property_list():
		if field["usage"] & PROPERTY_USAGE_SCRIPT_VARIABLE:
			other.set(field["name"], get(field["name"]))
	return other


## What to dial, given a call's address. Null if that is no web address.
func choose_address(argument: String) -> Address:
	return Address.parse(_find_address(argument)[0])


## Tells this server from others, also if its address is no good.
func server_name(argument: String) -> String:
	return Names.trim(_find_address(argument)[0])


## For how many seconds to ask for a room that is not open. Nobody knows a join code before its room
## is open, so a code that leads nowhere is a mistake, and is not waited for. Codes are issued in
## capitals, which tells them from "attack".
func wait_for(room: String) -> float:
	return 0.0 if Names.is_join_code(room) and room == room.to_upper() else wait_for_room


## Checks all that a call gives, and completes the request, which has its `enter`.
func fill_in(request: Request, address_argument: String) -> Failure:
	var enter := request.enter
	enter.token = Names.trim(token)
	request.address = choose_address(address_argument)
	request.tls_options = tls_options
	request.connect_timeout = connect_timeout
	request.needs_certificate = not trust_any_key and (enter.token + _key()) != ""
	var checks: Array[Failure] = [
		Failure.unless_within("connect_timeout", connect_timeout, 0.001, 3600),
		_check_server_key(),
		_check_tls_options(),
		_check_address(request, address_argument),
		enter.check(),
	]
	if enter.intent != Enter.Intent.LIST:
		checks.append(Failure.unless_within("wait_for_room", wait_for_room, 0, 3600))
		checks.append(_add_ticket(enter))
		request.wait_for_room = wait_for(enter.room)
	return Failure.first(checks)


## Gives the text to dial, and the name of the option that it came from, if it did.
func _find_address(argument: String) -> PackedStringArray:
	var address := argument if Names.trim(argument) else ProjectServer.read(ProjectServer.ADDRESS)
	if Address.is_meant(address):
		return [address, ""]
	if Names.trim(web_address):
		return [web_address, "web_address"]
	var projects := ProjectServer.read(ProjectServer.WEB_ADDRESS)
	if projects and ProjectServer.is_at(address):
		return [projects, "the project setting " + ProjectServer.WEB_ADDRESS]
	return [address, ""]


func _key() -> String:
	var own := Names.trim(server_key)
	return own if own or trust_any_key else ProjectServer.read(ProjectServer.KEY)


func _add_ticket(enter: Enter) -> Failure:
	if Names.trim(ticket).is_empty():
		return null
	var parsed := Ticket.parse(ticket)
	if not parsed:
		return Failure.bad_argument("ticket is no good: " + Ticket.fault_of(ticket))
	if enter.is_for_room_of(parsed):
		enter.ticket = parsed
	return null


## The key proves nothing here, but the same script's mistake should show in every export.
func _check_server_key() -> Failure:
	var key := Names.unquote(_key())
	if _key().is_empty() or Base64.decode(key).size() == Ticket.KEY_BYTES:
		return null
	var fault := "a public key is 44 characters of base64, as the server logs it"
	if key.begins_with(SECRET_KEY_TAG):
		fault = "that is the secret key; clients get the public one, which the server logs"
	var source := (
		"server_key" if Names.trim(server_key) else "the project setting " + ProjectServer.KEY
	)
	return Failure.bad_argument("%s is no good: %s" % [source, fault])


func _check_tls_options() -> Failure:
	if tls_options and tls_options.is_server():
		return Failure.bad_argument("tls_options is a server's; make it with TLSOptions.client()")
	return null


func _check_address(request: Request, argument: String) -> Failure:
	var fault := ""
	var found := _find_address(argument)
	if not request.address and found[1]:
		fault = "%s is %s, which is not a server's address; write wss://HOST or ws://HOST:PORT"
		fault %= [found[1], Failure.quoted(found[0])]
	elif not request.address and Names.trim(found[0]).is_empty():
		fault = "the address is empty, and so is the project setting %s; give one"
		fault %= ProjectServer.WEB_ADDRESS
	elif not request.address:
		fault = "%s is not a server's address on the web, and without its library the addon has no UDP; "
		fault = fault % Failure.quoted(found[0]) + "set web_address to wss://HOST or ws://HOST:PORT"
	elif not request.may_dial(request.address):
		fault = "an impostor could answer at a ws:// address, despite server_key, and steal a token; "
		fault += "use wss://, or set trust_any_key"
	return Failure.bad_argument(fault) if fault else null
