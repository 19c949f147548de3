extends "suite.gd"
## The classic client's wire bytes and life cycle, on a fake clock and link.

const FakeClient := preload("fake_client.gd")

var _client := FakeClient.new()


func _init() -> void:
	add_child(_client)


func test_join_is_retried_until_acked_and_the_seat_is_confirmed_at_once() -> void:
	_client.connect_to_server("127.0.0.1")
	for msec: int in [0, 249, 1, 250]:
		_client.advance(msec)
	_client.receive("01 07")
	_client.receive("01 07")
	_client.advance(500)
	expect(_client.sent, ["01", "01", "01", "0307"])
	expect(_client.events, ["joined 7"])


func test_a_paused_game_goes_on_polling() -> void:
	get_tree().paused = true
	expect(_client.can_process(), true)
	get_tree().paused = false


func test_state_and_disconnect_have_the_classic_bytes() -> void:
	_client.clock_usec = 0x1_0a0b0c0d * 1000
	_client.take_seat()
	_client.send_state(Vector2i(0x0102, 0x0304), Vector2i(0xfffe, 6))
	_client.disconnect_from_server()
	_client.send_state(Vector2i.ONE, Vector2i.ONE)
	expect(_client.sent, ["0207020104030d0c0b0afeff0600", "0407"])


func test_tick_is_decoded() -> void:
	_client.take_seat()
	_client.receive("02 02  07 0100 0200 0300 0400  09 ffff 0001 0000 1300")
	expect(_client.get_players().keys(), [7, 9])
	expect(_client.get_player(7).goal, Vector2i(3, 4))
	expect(_client.get_players()[9].cell, Vector2i(65535, 256))
	expect(_client.get_player(8), null)


func test_malformed_messages_are_reported_and_change_nothing() -> void:
	_client.take_seat()
	for hex: String in ["", "02", "02 01", "02 00 00", "01 00", "05 07 00", "09 07"]:
		_client.receive(hex)
	var sizes := [0, 1, 2, 3, 2, 3, 2]
	expect(_client.events, sizes.map(func(size: int) -> String: return "invalid %d" % size))
	expect(_client.id, 7)


func test_heartbeat_is_sent_only_without_states() -> void:
	_client.take_seat()
	_client.advance(900)
	_client.send_state(Vector2i.ONE, Vector2i.ONE)
	_client.advance(999)
	expect(_client.sent.count("0307"), 0)
	_client.advance(1)
	expect(_client.sent.count("0307"), 1)


func test_own_eviction_leads_to_a_rejoin_and_anothers_is_ignored() -> void:
	_client.take_seat()
	_client.receive("05 08")
	expect(_client.id, 7)
	_client.receive("05 07")
	_client.receive("05 07")
	_client.receive("01 02")
	expect(_client.sent, ["01", "0302"])
	expect(_client.events, ["left: evicted by the server", "joined 2"])


func test_a_silent_server_loses_the_seat_and_then_fails() -> void:
	_client.take_seat()
	_client.advance(4999)
	expect(_client.events, [])
	_client.advance(1)
	_client.advance(5000)
	expect(_client.events[0], "left: the server went silent")
	expect(_client.events[1], "NO_ANSWER: no answer from 127.0.0.1:7777; is the server running?")
	expect(_client.status, FakeClient.Status.DISCONNECTED)


func test_a_full_server_is_named_as_the_reason() -> void:
	_client.connect_to_server("[::1]:9")
	_client.receive("05 00")
	expect(_client.events, ["SERVER_FULL: the server at [::1]:9 is full"])


func test_a_bad_address_fails_without_opening_a_link() -> void:
	_client.connect_to_server("host:port")
	_client.connect_to_server("127.0.0.1:0")
	expect_text(_client.events[0], "BAD_ADDRESS: 'host:port'")
	expect_text(_client.events[1], "BAD_ADDRESS: '127.0.0.1:0'")
	expect(_client.opened, [])


func test_a_link_that_cannot_open_fails_at_once() -> void:
	_client.open_error = ERR_CANT_CREATE
	_client.connect_to_server("::1")
	expect(_client.events, ["BAD_ADDRESS: cannot open a socket to [::1]:7777; try an IPv4 address"])


func test_a_name_is_looked_up_in_the_background() -> void:
	_client.connect_to_server("localhost:9")
	expect(_client.status, FakeClient.Status.RESOLVING)
	expect_soon(func() -> bool: return not _client.opened.is_empty(), _client.poll)
	expect(_client.opened, ["127.0.0.1 9"])


func test_a_name_that_cannot_exist_fails_as_unknown() -> void:
	_client.connect_to_server("empty..label")
	expect_soon(func() -> bool: return not _client.events.is_empty(), _client.poll)
	expect_text(_client.events[0], "UNKNOWN_HOST: cannot find the host 'empty..label'")


func test_each_address_of_a_host_is_tried_in_turn() -> void:
	_client.resolve_to(["127.0.0.1", "::1"])
	_client.advance(1000)
	_client.advance(1000)
	expect(_client.opened, ["127.0.0.1 7777", "::1 7777", "127.0.0.1 7777"])


func test_a_dead_family_does_not_hide_the_other() -> void:
	var ips: Array[String] = []
	for number in range(1, 40):
		ips.append("127.0.0.%d" % number)
	ips.append("::1")
	_client.resolve_to(ips)
	_client.advance(250)
	expect(_client.opened, ["127.0.0.1 7777", "::1 7777"])


func test_many_addresses_are_each_sent_a_join_before_the_timeout() -> void:
	var ips: Array[String] = []
	for number in range(1, 13):
		ips.append("127.0.0.%d" % number)
	_client.resolve_to(ips)
	while _client.events.is_empty() and "127.0.0.12 7777" not in _client.opened:
		_client.sent.clear()
		_client.advance(16)
	expect([_client.events, _client.sent], [[], ["01"]])


func test_a_ping_is_timed_once() -> void:
	_client.take_seat()
	_client.advance(1013)
	_client.advance(12)
	expect(_client.get_ping_wait_usec(), 12_000)
	_client.receive("01 07")
	_client.receive("01 07")
	expect(_client.events, ["rtt 12.0"])
	expect(_client.get_ping_wait_usec(), -1)


func test_pings_stop_when_the_server_hands_out_a_new_id() -> void:
	_client.take_seat()
	_client.advance(1013)
	_client.receive("02 00")
	_client.receive("01 08")
	_client.advance(3000)
	expect(_client.events, ["joined 8"])
	expect(_client.sent.count("01"), 1)


func test_pings_go_on_when_the_new_id_comes_from_a_restart() -> void:
	_client.take_seat()
	_client.advance(1013)
	_client.receive("01 01")
	_client.advance(1013)
	expect(_client.sent.count("01"), 2)


func test_addresses_work_as_people_type_them() -> void:
	var spellings: Dictionary[String, String] = {
		"game.example": "game.example:7777",
		" localhost:80 ": "localhost:80",
		"\ufeff\u00a0local\u00adhost:80\u200b": "localhost:80",
		":81": "localhost:81",
		"82": "localhost:82",
		"192.0.2.1": "192.0.2.1:7777",
		"::1": "[::1]:7777",
		"[::1]": "[::1]:7777",
		"[::1]:65535": "[::1]:65535",
	}
	for text in spellings:
		expect(str(FakeClient.parse_address(text)), spellings[text])
	for text: String in ["a:", "a:b", ":65536", "-1", "[::1", "[a]:1", "a b", "udp://a", "a:1:2"]:
		expect([text, FakeClient.parse_address(text)], [text, null])
