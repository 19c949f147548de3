extends "suite.gd"
## A native peer that is given the server's web address too.

var _udp := OS.get_environment("FALLBACK_SERVER")
var _options := {"web_address": OS.get_environment("FALLBACK_WEB_ADDRESS")}
var _key := OS.get_environment("KEY")

# The two sides of a path that carries only short datagrams.
var _near := PacketPeerUDP.new()
var _far := PacketPeerUDP.new()


func _ready() -> void:
	var authority := X509Certificate.new()
	expect(authority.load(OS.get_environment("FALLBACK_AUTHORITY")), OK)
	_options.merge({"tls_options": TLSOptions.client(authority), "server_key": _key})


func _process(delta: float) -> void:
	super(delta)
	while _near.get_available_packet_count() > 0:
		var datagram := _near.get_packet()
		_near.set_dest_address(_near.get_packet_ip(), _near.get_packet_port())
		if datagram.size() <= 1000:
			_far.put_packet(datagram)
	while _far.get_available_packet_count() > 0:
		_near.put_packet(_far.get_packet())


func narrow_address() -> String:
	_near.bind(0, "127.0.0.1")
	_far.connect_to_host("127.0.0.1", int(_udp.get_slice(":", 1)))
	return "127.0.0.1:%d" % _near.get_local_port()


func test_it_falls_back_only_if_udp_is_blocked_or_narrow_and_plays_with_the_others() -> void:
	var host: NodeStrikePeer = await new_host(_options, _udp)
	expect(host.is_on_websocket(), false)
	var paths := {"blocked": silent_address(), "narrow": narrow_address(), "no": ""}
	for kind: String in paths:
		var started := Time.get_ticks_msec()
		var guest: NodeStrikePeer = await new_guest(host, _options, paths[kind])
		print("measured: with %s UDP, joined in %d ms" % [kind, Time.get_ticks_msec() - started])
		expect(guest.is_on_websocket(), true)
		guest.set_target_peer(1)
		expect(guest.put_packet(zeros(500_000)), OK)
		await until(func() -> bool: return host.get_available_packet_count() > 0)
		expect(host.get_packet().size(), 500_000)
		host.set_target_peer(guest.get_unique_id())
		expect(host.put_packet(zeros(400_000)), OK)
		await until(func() -> bool: return guest.get_available_packet_count() > 0)
		expect(guest.get_packet().size(), 400_000)
		guest.close()
		await next(host.peer_disconnected)


func test_rooms_are_listed_and_refusals_are_told_where_udp_is_blocked() -> void:
	var peer: NodeStrikePeer = new_peer(_options.merged({"game": "nobody plays this"}))
	expect(peer.list_rooms(silent_address()), OK)
	expect((await next(peer.rooms_listed))[0], [])
	await expect_turned_away(_options, silent_address(), "attic", peer.REASON_NO_SUCH_ROOM, "room")


func test_it_does_not_fall_back_after_a_wrong_key_or_from_a_pin_to_plain_websocket() -> void:
	await expect_turned_away(_options, server, "attic", NodeStrikePeer.REASON_WRONG_KEY, "key")
	var listener := TCPServer.new()
	listener.listen(0, "127.0.0.1")
	var plain := "ws://127.0.0.1:%d" % listener.get_local_port()
	var pinned := {"web_address": plain, "server_key": _key, "connect_timeout": 2.5}
	await expect_turned_away(
		pinned, silent_address(), "attic", NodeStrikePeer.REASON_NO_ANSWER, "UDP"
	)
	expect(listener.is_connection_available(), false)


func test_a_url_in_a_call_outranks_web_address() -> void:
	var options := _options.merged({"web_address": "wss://" + silent_address()}, true)
	expect((await new_host(options, _options.web_address)).is_on_websocket(), true)


func test_the_projects_web_address_is_the_fallback_from_the_projects_server() -> void:
	ProjectSettings.set_setting("nodestrike/server/address", silent_address())
	ProjectSettings.set_setting("nodestrike/server/web_address", _options.web_address)
	expect((await new_host({"tls_options": _options.tls_options}, "")).is_on_websocket(), true)
	ProjectSettings.set_setting("nodestrike/server/address", "")
	ProjectSettings.set_setting("nodestrike/server/web_address", "")


func test_a_web_address_that_is_none_is_refused() -> void:
	var peer: NodeStrikePeer = new_peer({"web_address": "example.com"})
	expect_refusal(peer, peer.join_room(_udp, "attic"), ERR_INVALID_PARAMETER, "wss://")
