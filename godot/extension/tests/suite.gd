extends Node
## The base of every test file. A Godot error that a test has not claimed fails it.

var server = OS.get_environment("SERVER")
## Whether `run-web` has put the WebSocket classes in the place of the native ones.
var is_web: bool = server.begins_with("ws")
var errors = []
var faults = []
var peers = []


func _process(_delta):
	for peer in peers:
		peer.poll()


func expect(actual, expected):
	if typeof(actual) != typeof(expected) or actual != expected:
		var texts = [get_stack()[1].line, str(expected).left(300), str(actual).left(300)]
		faults.append("line %d: expected %s, got %s" % texts)


## Claims the one error that a refused call prints.
func expect_refusal(object, returned, error, words):
	expect([returned, object.get_failure_code()], [error, object.REASON_BAD_CALL])
	if errors.size() != 1 or words not in errors[0] or words not in object.get_failure_reason():
		faults.append("expected one error with '%s', got %s" % [words, errors])
	errors.clear()


func expect_failure(peer, code, words):
	var failure = await next(peer.failed)
	expect([failure[0], words in str(failure[1])], [code, true])
	expect([peer.get_failure_code(), peer.get_failure_reason()], failure)
	expect(peer.get_connection_status(), MultiplayerPeer.CONNECTION_DISCONNECTED)


func expect_turned_away(options, address, room, code, words):
	var peer = new_peer(options.merged({"wait_for_room": 0.0}))
	expect(peer.join_room(address, room), OK)
	await expect_failure(peer, code, words)


func until(condition):
	var callers = get_stack().slice(1).map(func(frame): return frame.line)
	var deadline = Time.get_ticks_msec() + 60_000
	while not await condition.call():
		if Time.get_ticks_msec() > deadline:
			faults.append("waited in vain at %s" % [callers])
			return
		await get_tree().process_frame


## For a test that is about a length of time.
func wait(seconds: float) -> void:
	await get_tree().create_timer(seconds).timeout


## The list of a signal's emissions from now on, each as a list of its arguments.
func record(from):
	var emissions = []
	from.connect(func(first = null, second = null): emissions.append([first, second]))
	return emissions


## The arguments of a signal's next emission.
func next(from):
	var emissions = record(from)
	await until(func(): return not emissions.is_empty())
	return emissions[0] if emissions else [null, null]


## A peer that is polled every frame, and whose failures are not printed.
func new_peer(options = {}):
	var peer = NodeStrikePeer.new()
	record(peer.failed)
	for key in options:
		peer.set(key, options[key])
	peers.append(peer)
	return peer


func new_host(options = {}, address = server, room = ""):
	var host = new_peer(options)
	expect(host.host_room(address, room), OK)
	await next(host.room_opened)
	return host


func new_guest(host, options = {}, address = server):
	var guest = new_peer(options)
	expect(guest.join_room(address, host.get_room_name()), OK)
	await next(guest.peer_connected)
	return guest


## Lists the rooms until they are these, since a change takes a moment to show.
## Only the keys that the first of them has are compared.
func await_list(browser: NodeStrikePeer, rooms: Array) -> void:
	var deadline := Time.get_ticks_msec() + 60_000
	var listed: Variant = null
	var shown := func(room: Dictionary) -> Dictionary:
		for key: String in room.keys():
			if rooms and key not in rooms[0]:
				room.erase(key)
		return room
	while listed != rooms and Time.get_ticks_msec() < deadline:
		browser.list_rooms(server)
		listed = (await next(browser.rooms_listed))[0].map(shown)
	expect(listed, rooms)


func new_client():
	var client = NodeStrikeClient.new()
	add_child(client)
	return client


## A socket that never answers, for as long as the test lasts. Returns its address.
func silent_address() -> String:
	if is_web:
		var listener := TCPServer.new()
		listener.listen(0, "127.0.0.1")
		set_meta("silent_socket", listener)
		return "ws://127.0.0.1:%d" % listener.get_local_port()
	var socket := PacketPeerUDP.new()
	socket.bind(0, "127.0.0.1")
	set_meta("silent_socket", socket)
	return "127.0.0.1:%d" % socket.get_local_port()


func zeros(count):
	var bytes = PackedByteArray()
	bytes.resize(count)
	return bytes
