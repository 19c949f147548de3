extends "../suite.gd"
## The web client against a scripted server, for what a real one seldom or never does.

const Protocol := preload("res://addons/nodestrike/web/wire/protocol.gd")
const JoinAttempts := preload("res://addons/nodestrike/web/link/join_attempts.gd")
const Server := preload("scripted_server.gd")
const Writer := preload("res://addons/nodestrike/web/wire/writer.gd")

var _server := Server.new()


func _ready() -> void:
	add_child(_server)


func test_a_server_that_breaks_the_protocol_is_left() -> void:
	var bad_frames: Array[PackedByteArray] = [
		[0x00],
		[0x05],
		[0x07],
		[0x10, 0, 9, 1],
		[0x03, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 1],
		Server.filler(1169),
		Server.piece(0x17, 0, 5000, 1),
		Server.piece(0x17, 0, (1 << 20) + 1, 0),
		Server.piece(0x14, 0, 16_385, 0),
		Server.piece(0x17, 0, 0, 0),
		Server.reliable(255, [6]),
	]
	var misdeeds: Array[Callable] = [
		func() -> void: _server.socket.send_text("hello"),
		func() -> void: _server.socket.send([0x92, 1]),
		func() -> void: _server.socket.send([0x7f]),
		_server.accept,
		func() -> void: _server.socket.send(Writer.new().u8(0x92).u32(1).u32(0).u16(0).out),
		func() -> void: _server.socket.send(Writer.new().u8(0x92).u32(2).u32(999).u16(0).out),
		func() -> void:
			for channel in 2:
				_server.send_frames(Server.piece(0x17, channel, 1 << 20, 0)),
	]
	for frames in bad_frames:
		misdeeds.append(_server.send_frames.bind(frames))
	for index in misdeeds.size():
		var client := await _join()
		misdeeds[index].call()
		expect(
			[index, (await next(client.closed))[0]], [index, NodeStrike.REASON_PROTOCOL_VIOLATION]
		)


func test_no_random_bytes_from_the_relay_or_a_host_cause_a_script_error() -> void:
	var random := RandomNumberGenerator.new()
	random.seed = 1
	var endings := 0
	for attempt in 40:
		var peer: NodeStrikeWebPeer = new_peer()
		await _ask(peer.join_or_host_room.bind(_server.address, str(attempt)))
		_server.accept()
		_server.welcome()
		_server.send_frames(Server.reliable(254, Writer.new().u32(0).u8(1).u32(1).out))
		for count in 30:
			var to := Writer.new().u32(random.randi_range(0, 1)).u8(random.randi_range(0, 11))
			for index in random.randi_range(0, 30):
				# Mostly zeros, so that ids and lengths often make sense.
				to.u8(random.randi_range(0, 3) if random.randf() < 0.3 else 0)
			_server.send_frames(Server.reliable([0, 1, 254][count % 3], to.out))
		_server.send_frames(Server.close_frame(NodeStrike.REASON_ROOM_CLOSED, ""))
		await next(peer.failed)
		endings += int(peer.get_connection_status() == MultiplayerPeer.CONNECTION_DISCONNECTED)
	var is_unexpected := func(error: String) -> bool:
		return "stopped hosting" not in error and "is throttled" not in error
	expect([endings, errors.filter(is_unexpected)], [40, []])
	errors.clear()


func test_a_refusal_gives_its_reason_even_one_from_a_later_release() -> void:
	for case: Array in [[1, "different versions"], [200, "reason 200"]]:
		var client: NodeStrikeWebClient = new_client()
		await _ask(client.connect_to_server.bind(_server.address, "game", "1", "den"))
		_server.socket.send([Protocol.Packet.REFUSAL, case[0], 2, 2])
		var failure: Array = await next(client.failed)
		expect([failure[0], case[1] in failure[1]], [case[0], true])


func test_control_messages_become_signals_and_unknown_ones_are_ignored() -> void:
	var client := await _join()
	var retirements: Array = record(client.retiring)
	for message: PackedByteArray in [[99, 1, 2], [7, 1, 0xc0, 0x84, 0x3d], [7, 0, 0], [5]]:
		_server.send_frames(Server.reliable(255, message))
	await next(client.throttled)
	expect([retirements, "its share" in str(errors.pop_back())], [[[1.0, null], [INF, null]], true])


func test_an_unreliable_message_that_lost_a_piece_is_dropped() -> void:
	var client := await _join()
	var heard: Array = record(client.message_received)
	for piece: Array in [[1, 3000, 0], [1, 3000, 2], [2, 2000, 0], [1, 3000, 1], [2, 2000, 1]]:
		_server.send_frames(Server.piece(0x14, piece[0], piece[1], piece[2]))
	await next(client.message_received)
	expect(heard, [[2, zeros(2000)]])


func test_a_gap_in_the_packets_is_mended_by_resuming_and_what_was_unacknowledged_goes_again(
) -> void:
	var client := await _join()
	var frame := Server.reliable(3, [42])
	client.send(3, [42])
	await until(func() -> bool: return frame in _server.frames())
	_server.number += 1
	await _ask(_server.send_frames.bind(Server.reliable(0, [2])))
	var resume := Writer.new().u8(Protocol.Packet.RESUME).u8(1).raw(zeros(21)).u32(1)
	expect(_server.packets[0], resume.out)
	_server.socket.send(Writer.new().u8(Protocol.Packet.RESUMED).u32(0).out)
	_server.send_frames(Server.reliable(0, [1]))
	expect(await next(client.message_received), [0, PackedByteArray([1])])
	await until(func() -> bool: return not _server.frames().is_empty())
	expect(_server.frames()[0].slice(0, frame.size()), frame)


func test_a_server_that_does_not_know_the_session_has_forgotten_it_or_restarted() -> void:
	var codes := []
	for run: int in [Server.RUN, Server.RUN + 1]:
		var client := await _join()
		await _ask(_server.socket.close.bind(-1))
		_server.socket.send(Writer.new().u8(Protocol.Packet.UNKNOWN).u32(run).out)
		codes.append((await next(client.closed))[0])
	expect(codes, [NodeStrike.REASON_TIMED_OUT, NodeStrike.REASON_SERVER_RESTARTED])


func test_a_connection_that_is_lost_before_its_welcome_is_asked_for_again() -> void:
	var client: NodeStrikeWebClient = new_client()
	await _ask(client.connect_to_server.bind(_server.address, "game", "1", "den"))
	_server.accept()
	await until(func() -> bool: return not _server.frames().is_empty())
	await _ask(_server.socket.close.bind(-1))
	await _ask(
		_server.socket.send.bind(Writer.new().u8(Protocol.Packet.UNKNOWN).u32(Server.RUN).out)
	)
	_server.accept()
	_server.welcome()
	expect(await next(client.joined), [5, "den"])


func test_it_writes_only_against_credit_and_a_short_message_passes_a_long_one() -> void:
	var client := await _join()
	var written := func() -> int:
		return _server.frames().reduce(
			func(sum: int, it: Variant) -> int: return sum + it.size(), 0
		)
	for count in 3:
		client.send(0, zeros(1 << 20))
	client.send(1, [42])
	await until(func() -> bool: return Server.reliable(1, [42]) in _server.frames())
	expect(written.call() < 10_000, true)

	# The second long message would leave too little of the window.
	var last_piece := Server.piece(0x17, 0, 1 << 20, (1 << 20) / Protocol.PIECE)
	await until(
		func() -> bool:
			_server.acknowledge_all()
			return last_piece in _server.frames()
	)
	for trip in 2:
		_server.packets.clear()
		client.send(2, [trip])
		await until(func() -> bool: return _server.frames().any(_is_on_channel.bind(2)))
		_server.acknowledge_all()
	expect(_server.frames().any(_is_on_channel.bind(0)), false)
	_server.send_frames(Writer.new().u8(Protocol.Frame.WINDOW).varint(4 << 20).out)
	await until(func() -> bool: return _server.frames().any(_is_on_channel.bind(0)))


func test_a_quick_player_is_sent_on_and_comes_back_from_a_silent_server() -> void:
	var other := Server.new()
	add_child(other)
	var client: NodeStrikeWebClient = new_client()
	await _ask(client.quick_play.bind(_server.address, "game", "1", {}))
	_server.accept()
	var redirect := Server.close_frame(NodeStrike.REASON_SENT_ON, other.address + "\nCHOSEN\n")
	await _ask(_server.send_frames.bind(redirect))
	var chosen := "CHOSEN".to_utf8_buffer().hex_encode()
	expect(chosen in other.packets[0].hex_encode(), true)
	var passed_over := Writer.new().u8(1).text("CHOSEN").text(other.address).out
	expect(_server.packets[0].slice(-passed_over.size()), passed_over)
	_server.accept()
	_server.welcome()
	expect(await next(client.joined), [5, "den"])


## It asks no socket, so that a mistake could reach no other machine.
func test_it_is_never_sent_on_to_an_address_that_is_less_safe() -> void:
	for case: Array in [
		["wss://first.test", false, "ws://localhost", false],
		["ws://localhost", true, "ws://next.test", false],
		["ws://localhost", false, "next.test:7777", false],
		["ws://localhost", true, "wss://next.test", true],
		["ws://first.test", false, "ws://next.test", true],
	]:
		var request := JoinAttempts.Request.new()
		request.address = JoinAttempts.Address.parse(case[0])
		request.needs_certificate = case[1]
		request.enter = JoinAttempts.Enter.new(JoinAttempts.Enter.Intent.JOIN, "game", "1", "den")
		var attempts := JoinAttempts.new(0, request)
		var failure := attempts.follow(
			0, JoinAttempts.Failure.new(NodeStrike.REASON_SENT_ON, case[2] + "\n\n")
		)
		var outcome := [attempts.address.url, failure.code if failure else 0]
		expect(outcome, [case[2], 0] if case[3] else [case[0], NodeStrike.REASON_UNAVAILABLE])


func _is_on_channel(frames: PackedByteArray, channel: int) -> bool:
	return frames.size() > 1 and frames[0] & 0x10 != 0 and frames[1] == channel


## Does something, and waits for the first packet on the socket that follows.
func _ask(act: Callable) -> void:
	var count := _server.socket_count
	act.call()
	await until(func() -> bool: return _server.socket_count > count and _server.packets.size() > 0)


func _join() -> NodeStrikeWebClient:
	var client: NodeStrikeWebClient = new_client()
	await _ask(client.connect_to_server.bind(_server.address, "game", "1", "den"))
	_server.accept()
	_server.welcome()
	await next(client.joined)
	return client
