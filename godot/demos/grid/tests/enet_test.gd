extends "suite.gd"
## The ENet server and client together, over loopback.

const EnetClient := preload("../enet/enet_client.gd")
const Relay := preload("../server/relay.gd")

var _relay: Relay
var _port: int
var _clients: Array[EnetClient] = []


func test_the_documented_framing_is_the_engines() -> void:
	var encoder := Relay.RpcEncoder.new()
	add_child(encoder)
	for _repeat in 2:
		expect(encoder.encode_down(bytes("02 00")), bytes("a0 08000080 00 0200 57697265 00"))


func test_clients_see_each_other_move_and_leave() -> void:
	_serve([])
	var watcher := _join()
	var mover := _join()
	var mover_id := mover.id
	mover.send_state(Vector2i(3, 4), Vector2i(5, 6))
	var sees_move := func() -> bool:
		var player := watcher.get_player(mover_id)
		return player != null and player.cell == Vector2i(3, 4) and player.goal == Vector2i(5, 6)
	expect_soon(sees_move, _poll)
	mover.disconnect_from_server()
	expect_soon(func() -> bool: return watcher.get_players().keys() == [watcher.id], _poll)


func test_a_send_leaves_without_waiting_for_a_poll() -> void:
	_serve([])
	var watcher := _join()
	var mover := _join()
	_clients.erase(mover)
	mover.send_state(Vector2i.ONE, Vector2i.ONE)
	var sees_move := func() -> bool:
		return watcher.get_player(mover.id) and watcher.get_player(mover.id).cell == Vector2i.ONE
	expect_soon(sees_move, _poll)


func test_a_seated_client_sends_nothing_beside_its_messages() -> void:
	_serve([])
	var client := _join()
	var ticks: Array[int] = []
	var messages: Array[int] = []
	client.tick_received.connect(func(size: int) -> void: ticks.append(size))
	# ENet exchanges bandwidth limits once, up to a second after connecting.
	expect_soon(func() -> bool: return ticks.size() >= 30, _poll)
	client.message_sent.connect(func(size: int) -> void: messages.append(size))
	var host := client._peer.host
	host.pop_statistic(ENetConnection.HOST_TOTAL_SENT_PACKETS)
	expect_soon(func() -> bool: return ticks.size() >= 55, _poll)
	expect(int(host.pop_statistic(ENetConnection.HOST_TOTAL_SENT_PACKETS)), messages.size())


func test_one_frame_accepts_every_waiting_connection() -> void:
	_serve([])
	for _newcomer in 10:
		_connect()
	for _frame in 5:  # One connection in each frame would need ten.
		_poll()
	expect(_clients.filter(func(client: EnetClient) -> bool: return client.id == 0), [])


func test_each_room_gets_its_own_tick() -> void:
	_serve(["--room-size", "2"])
	var first := _join()
	_join()
	var third := _join()
	expect_soon(func() -> bool: return first.get_players().size() == 2, _poll)
	expect_soon(func() -> bool: return third.get_players().keys() == [1], _poll)


func test_a_silent_client_is_evicted_and_rejoins() -> void:
	_serve(["--timeout", "100ms"])
	var client := _join()
	var reasons: Array[String] = []
	client.left.connect(func(reason: String) -> void: reasons.append(reason))
	expect_soon(func() -> bool: return client.id == 2, _poll)
	expect(reasons, ["evicted by the server"])


func test_a_client_rejoins_a_restarted_server() -> void:
	_serve([])
	var client := _join()
	_relay.free()
	expect_soon(func() -> bool: return client.id == 0, client.poll)
	_serve([])
	expect_soon(func() -> bool: return client.get_players().size() == 1, _poll)


func _serve(arguments: PackedStringArray) -> void:
	_relay = Relay.new(Relay.Options.new(arguments))
	add_child(_relay)
	_port = _relay.listen("127.0.0.1", _port)


func _connect() -> EnetClient:
	var client := EnetClient.new()
	add_child(client)
	_clients.append(client)
	client.connect_to_server("127.0.0.1:%d" % _port)
	return client


func _join() -> EnetClient:
	var client := _connect()
	expect_soon(func() -> bool: return client.id != 0, _poll)
	return client


func _poll() -> void:
	_relay.poll()
	for client in _clients:
		client.poll()
