extends "suite.gd"
## Who gets into a room: tokens, and names and addresses as players type or paste them.

var _guarded := OS.get_environment("GUARDED_SERVER")


## A peer's options, with the token in an environment variable.
func with_token(variable: String, game: String) -> Dictionary:
	var pasted := "\u200b%s\ufeff\n"
	return {
		"token": pasted % OS.get_environment(variable),
		"server_key": pasted % OS.get_environment("KEY"),
		"game": game,
	}


func test_tokens_and_pinned_keys():
	var guarded = OS.get_environment("GUARDED_SERVER")
	var pinned = {"server_key": OS.get_environment("KEY") + "\r\n"}
	var grace = pinned.merged({"token": OS.get_environment("HOST_TOKEN")})
	var host = await new_host(grace, guarded, "vault")
	await expect_turned_away(pinned, guarded, "vault", host.REASON_BAD_TOKEN, "token")
	# Over WebSocket a certificate takes the pin's place, as `web/addresses_test.gd` shows.
	if not is_web:
		await expect_turned_away(pinned, server, "vault", host.REASON_WRONG_KEY, "key")
	var ada = {"token": OS.get_environment("GUEST_TOKEN"), "trust_any_key": true}
	var guest = await new_guest(host, ada, guarded)
	expect(host.get_peer_player(guest.get_unique_id()), "ada")


func test_a_token_that_names_a_game_is_for_peers_of_that_game_alone() -> void:
	var host: NodeStrikePeer = await new_host(with_token("HOST_TOKEN", "Tanks"), _guarded, "vault")
	var stranger := with_token("CHESS_TOKEN", "Tanks")
	await expect_turned_away(stranger, _guarded, "vault", host.REASON_BAD_TOKEN, "another game")
	host.close()
	host = await new_host(with_token("HOST_TOKEN", "Space Chess"), _guarded, "vault")
	await new_guest(host, with_token("CHESS_TOKEN", "\u200b Space Chess\u2060"), _guarded)


func test_a_token_can_name_the_project_when_game_is_not_set() -> void:
	var host: NodeStrikePeer = await new_host(with_token("PROJECT_TOKEN", ""), _guarded, "École")
	expect(host.get_room_name(), "École")


func test_a_guests_token_joins_and_never_hosts() -> void:
	var options := with_token("GUEST_ONLY_TOKEN", "guests")
	var usurper: NodeStrikePeer = new_peer(options)
	expect(usurper.host_room(_guarded, "vault"), OK)
	await expect_failure(usurper, usurper.REASON_BAD_TOKEN, "guest")
	var host: NodeStrikePeer = await new_host(with_token("HOST_TOKEN", "guests"), _guarded, "vault")
	var guest: NodeStrikePeer = await new_guest(host, options, _guarded)
	expect(host.get_peer_player(guest.get_unique_id()), "gus")


func test_a_join_code_works_as_players_type_it():
	var host = await new_host()
	expect(host.get_room_name().length(), 6)
	var guest = new_peer()
	var address = " %s\r\n" % server.replace("127.0.0.1", "localhost")
	expect(guest.join_room(address, " %s\n" % host.get_room_name().to_lower()), OK)
	expect((await next(host.peer_connected))[0], guest.get_unique_id())


func test_a_join_code_and_an_address_work_as_they_are_pasted() -> void:
	var host: NodeStrikePeer = await new_host()
	var code := host.get_room_name().to_lower().insert(3, "\u00ad") + "\u200b"
	for address: String in [server, server.replace("127.0.0.1", "localhost")]:
		var guest: NodeStrikePeer = new_peer()
		expect(guest.join_room("\ufeff%s\u200e" % address.insert(5, "\u200b"), code), OK)
		expect((await next(host.peer_connected))[0], guest.get_unique_id())


func test_names_that_look_the_same_are_one_room() -> void:
	var host: NodeStrikePeer = await new_host({}, server, "École")
	for spelling: String in ["école", "E\u0301COLE", "\u2060Éco\u200ble\u00a0"]:
		var guest: NodeStrikePeer = new_peer()
		expect(guest.join_room(server, spelling), OK)
		await next(guest.peer_connected)
		expect(guest.get_room_name(), "École")
	await expect_turned_away({}, server, "ecole", host.REASON_NO_SUCH_ROOM, "no such room")


func test_a_host_can_reopen_its_room_at_once_in_another_spelling() -> void:
	var host: NodeStrikePeer = await new_host({}, server, "Été")
	# Its goodbye is slower than the new connection.
	host.simulate_network(150, 0, 0)
	host.close()
	expect((await new_host({}, server, "e\u0301te\u0301")).get_failure_reason(), "")
