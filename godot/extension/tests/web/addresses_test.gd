extends "../suite.gd"
## Which address the web classes dial, and whom they trust there.

const Access := preload("res://addons/nodestrike/web/classes/access.gd")

const BAD := ERR_INVALID_PARAMETER

var _secure := OS.get_environment("SECURE_SERVER")


func test_without_the_library_the_factory_gives_the_web_classes() -> void:
	var client := NodeStrike.create_client()
	add_child(client)
	expect([NodeStrike.has_library(), client is NodeStrikeWebClient], [false, true])
	expect(NodeStrike.create_peer() is NodeStrikeWebPeer, true)


func test_web_address_is_dialled_in_place_of_a_calls_address() -> void:
	var options := {"web_address": " %s/any/path?x=1\n" % server, "game": "dialled", "public": true}
	var host: NodeStrikeWebPeer = await new_host(options, "localhost:7777", "den")
	await new_guest(host, options, "")
	expect(host.is_on_websocket(), true)
	host.web_address = server
	expect_refusal(host, BAD, BAD, "close()")
	await await_list(host, [{"name": "den"}])
	var client: NodeStrikeWebClient = new_client()
	client.web_address = server
	expect(client.connect_to_server("localhost:7777", "relay", "dialled", "den"), OK)
	expect(await next(client.joined), [1, "den"])
	host.close()
	expect([host.is_on_websocket(), client.is_on_websocket()], [false, true])


func test_a_url_in_a_call_outranks_web_address() -> void:
	await new_guest(await new_host({"web_address": silent_address()}))


func test_local_games_are_refused_with_what_to_do() -> void:
	var peer: NodeStrikeWebPeer = new_peer()
	var words := "play through a server's web address"
	expect_refusal(peer, peer.host_local(), ERR_UNAVAILABLE, words)
	expect_refusal(peer, peer.create_server(7777), ERR_UNAVAILABLE, words)
	expect_refusal(peer, peer.create_client("127.0.0.1", 7777), ERR_UNAVAILABLE, words)
	expect_refusal(peer, peer.list_lan_rooms(), ERR_UNAVAILABLE, words)


func test_an_address_that_is_no_web_address_is_refused_with_what_to_do() -> void:
	var peer: NodeStrikeWebPeer = new_peer()
	expect_refusal(peer, peer.host_room("localhost:7777"), BAD, "set web_address to wss://")
	for address: String in [
		"localhost:7777",
		"https://localhost",
		"ws://",
		"ws://:80",
		"ws://localhost:",
		"ws://localhost:0",
		"ws://localhost:65536",
		"ws://localhost:80:80",
		"ws://127.0.0.1@localhost",
		"ws://localhost\\path",
		"ws://local host",
		"ws://127.0.1",
		"ws://127.0.0.256",
		"ws://::1",
		"ws://[localhost]",
		"ws://localhost/a\r\nb",
		"ws://localhost/%s#",
	]:
		peer.web_address = address
		expect_refusal(peer, peer.join_room("localhost", "den"), BAD, "web_address is")


## No call here gets as far as a socket.
func test_a_token_or_a_pin_never_goes_with_a_plain_address_on_another_machine() -> void:
	var is_allowed := func(options: Dictionary, address: String) -> bool:
		var access := Access.new()
		for key: String in options:
			access.set(key, options[key])
		var request := Access.Request.new()
		request.enter = Access.Enter.new(Access.Enter.Intent.JOIN, "relay", "1", "den")
		var failure := access.fill_in(request, address)
		expect(failure == null or "use wss://" in failure.text, true)
		return failure == null
	for secret: Dictionary in [{"token": "t"}, {"server_key": OS.get_environment("KEY")}]:
		for host: String in ["game.test", "127.0.0.1.test", "localhost.test", "192.0.2.1", "[::2]"]:
			var outcomes := [
				is_allowed.call(secret, "ws://" + host),
				is_allowed.call(secret, "WSS://" + host),
				is_allowed.call(secret.merged({"trust_any_key": true}), "ws://" + host),
				is_allowed.call({}, "ws://" + host),
			]
			expect([host, outcomes], [host, [false, true, true, true]])
		for host: String in ["localhost", "127.0.0.2:80", "[::1]:80"]:
			expect([host, is_allowed.call(secret, "ws://" + host)], [host, true])


func test_a_trusted_certificate_takes_the_place_of_the_pin() -> void:
	var certificate := X509Certificate.new()
	expect(certificate.load(OS.get_environment("CERTIFICATE")), OK)
	var options := {"tls_options": TLSOptions.client(certificate)}
	var grace := options.merged({"token": OS.get_environment("HOST_TOKEN")})
	var host: NodeStrikeWebPeer = await new_host(grace, _secure, "vault")
	var ada := options.merged({"token": OS.get_environment("GUEST_TOKEN")})
	ada["server_key"] = Marshalls.raw_to_base64(zeros(32))
	var guest: NodeStrikeWebPeer = await new_guest(host, ada, _secure)
	expect(host.get_peer_player(guest.get_unique_id()), "ada")
	var bytes := Crypto.new().generate_random_bytes(1 << 20)
	guest.put_packet(bytes)
	await until(func() -> bool: return host.get_available_packet_count() > 0)
	expect(host.get_packet() == bytes, true)


func test_a_certificate_that_is_not_trusted_fails_the_connection() -> void:
	var peer: NodeStrikeWebPeer = new_peer({"connect_timeout": 1.0})
	peer.token = OS.get_environment("HOST_TOKEN")
	# On a busy machine, an attempt may end before its handshake has.
	for attempt in 20:
		expect(peer.host_room(_secure, "vault"), OK)
		await expect_failure(peer, peer.REASON_NO_ANSWER, "certificate")
		if errors:
			break
	var is_of_tls := func(error: String) -> bool: return "TLS handshake" in error
	expect([errors.is_empty(), errors.all(is_of_tls)], [false, true])
	errors.clear()
