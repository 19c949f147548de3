extends SceneTree
## Looks names up through a name server that it plays itself. `bad-names` sets the network up.
##
## It reaches the extension's classes only by name, so that it can unload them.

const ClassicClient := preload("res://addons/nodestrike/classic_client.gd")
const EXTENSION := "res://addons/nodestrike/nodestrike.gdextension"
const SERVER_FAILURE := 2
const NO_SUCH_NAME := 3

var _name_server := PacketPeerUDP.new()
## Those that have not been answered: each one's bytes and its sender's port.
var _queries: Array[Array] = []
var _kept: Object


func _initialize() -> void:
	var part := OS.get_cmdline_user_args()[0]
	_name_server.bind(53, "127.0.0.1")
	await process_frame
	await call("_test_" + part)
	print(part, " passed")
	quit()


func _process(_delta: float) -> bool:
	while _name_server.get_available_packet_count() > 0:
		_queries.append([_name_server.get_packet(), _name_server.get_packet_port()])
	return false


func _test_errors() -> void:
	_expect_failure(await _host("typo.test", 30, NO_SUCH_NAME), "UNKNOWN_HOST", "spelling")
	_expect_failure(await _host("broken.test", 30, SERVER_FAILURE), "LOOKUP_FAILED", "name server")
	_expect_failure(await _host("silent.test", 0.2), "LOOKUP_FAILED", "name server")
	_expect(await _join_classic("typo.test", 30, NO_SUCH_NAME), "UNKNOWN_HOST")
	_expect(await _join_classic("silent.test", 0.2), "LOOKUP_FAILED")
	# Godot waits for a lookup of its own before it quits.
	await _until(func() -> bool: return not _queries.is_empty())
	var item := IP.resolve_hostname_queue_item("last.test")
	var is_over := func() -> bool:
		return IP.get_resolve_item_status(item) == IP.RESOLVER_STATUS_ERROR
	await _until(is_over, NO_SUCH_NAME)


func _test_families() -> void:
	for address: String in ["only4.test:7004", "only6.test:7006"]:
		var peer := await _host(address, 10)
		_expect([address, peer.get_failure_reason()], [address, ""])
		_expect([address, await _join_classic(address, 5)], [address, "joined"])


## The lookup's thread returns into the library after Godot has unloaded it.
func _test_unloading() -> void:
	for count in 2:
		await _start_silent_lookup()
		_kept = null
		_expect(GDExtensionManager.unload_extension(EXTENSION), GDExtensionManager.LOAD_STATUS_OK)
		_expect(_is_looking_up(), true)
		await _until(func() -> bool: return not _is_looking_up(), NO_SUCH_NAME)
		_expect(GDExtensionManager.load_extension(EXTENSION), GDExtensionManager.LOAD_STATUS_OK)
	_expect((await _host("only4.test:7004", 10)).get_failure_reason(), "")


func _test_quitting() -> void:
	await _start_silent_lookup()
	_kept.list_rooms("silent.test")
	var client: Node = ClassDB.instantiate("NodeStrikeClient")
	root.add_child(client)
	client.connect_to_server("silent.test", "relay", "1", "den")


func _start_silent_lookup() -> void:
	_kept = ClassDB.instantiate("NodeStrikePeer")
	_kept.host_room("silent.test")
	await _until(func() -> bool: return not _queries.is_empty())


## Gives the peer once its room has opened, or it has failed.
func _host(address: String, timeout: float, answer := 0) -> Object:
	var peer: Object = ClassDB.instantiate("NodeStrikePeer")
	# The caller reads the failure, which would otherwise be printed.
	peer.failed.connect(func(_code: int, _reason: String) -> void: pass)
	peer.connect_timeout = timeout
	peer.host_room(address)
	var is_over := func() -> bool:
		peer.poll()
		return peer.get_room_name() != "" or peer.get_failure_reason() != ""
	await _until(is_over, answer)
	return peer


## Gives "joined", or the name of the failure.
func _join_classic(address: String, timeout: float, answer := 0) -> String:
	var client := ClassicClient.new()
	var outcomes: Array[String] = []
	client.timeout = timeout
	client.joined.connect(func(_id: int) -> void: outcomes.append("joined"))
	client.failed.connect(
		func(code: int, _reason: String) -> void: outcomes.append(client.Failure.find_key(code))
	)
	root.add_child(client)
	client.connect_to_server(address)
	await _until(func() -> bool: return not outcomes.is_empty(), answer)
	client.free()
	return outcomes[0]


## Meanwhile the name server gives every query this error code, or with 0 is silent.
func _until(condition: Callable, answer := 0) -> void:
	while not condition.call():
		while answer != 0 and not _queries.is_empty():
			var query: Array = _queries.pop_front()
			var reply: PackedByteArray = query[0]
			reply[2] |= 0x80  # It is a response,
			reply[3] = 0x80 | answer  # from a server that offers recursion.
			_name_server.set_dest_address("127.0.0.1", query[1])
			_name_server.put_packet(reply)
		await process_frame


func _is_looking_up() -> bool:
	for id in DirAccess.get_directories_at("/proc/self/task"):
		var file := FileAccess.open("/proc/self/task/%s/comm" % id, FileAccess.READ)
		if file and file.get_line() == "name lookup":
			return true
	return false


func _expect_failure(peer: Object, reason: String, words: String) -> void:
	var code := ClassDB.class_get_integer_constant("NodeStrikePeer", "REASON_" + reason)
	_expect([peer.get_failure_code(), words in peer.get_failure_reason()], [code, true])


## Any output beyond the last line fails the test.
func _expect(actual: Variant, expected: Variant) -> void:
	if actual != expected:
		push_error("expected %s, got %s" % [expected, actual])
