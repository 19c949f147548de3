extends "suite.gd"
## The command lines of the game and of the ENet server.

const ClientOptions := preload("../client/options.gd")
const ServerOptions := preload("../server/options.gd")


func test_flags_are_read_in_both_spellings() -> void:
	var options := _parse("--transport=enet --server [::1]:9 --seed 4294967295 --log-players")
	expect([options.problem, options.transport, options.server], ["", "enet", "[::1]:9"])
	expect([options.game_seed, options.logs_players], [0xffffffff, true])


func test_the_menu_is_skipped_only_when_a_flag_says_where_to_play() -> void:
	expect(_parse("--seed 2").names_a_server, false)
	expect(_parse("--transport udp").names_a_server, true)
	expect(_parse("--server :9").names_a_server, true)


func test_times_take_units() -> void:
	var times: Dictionary[String, float] = {"3": 3.0, "2.5s": 2.5, "500ms": 0.5, "8m": 480.0}
	for text in times:
		expect(_parse("--duration " + text).duration, times[text])


func test_a_problem_names_its_flag() -> void:
	var problems: Dictionary[String, String] = {
		"--transport tcp": "--transport cannot be 'tcp'; give udp, enet or link",
		"--server a:b": "--server cannot be 'a:b'",
		"--seed 99999999999999999999": "--seed cannot be",
		"--player -1": "--player cannot be '-1'",
		"--duration 0": "--duration cannot be '0'",
		"--duration --log-players": "--duration needs a value",
		"--measurements": "--measurements needs a value",
		"--seed 1 --seed 2": "repeated flag '--seed'",
		"--sever x": "unknown argument '--sever'",
	}
	for line in problems:
		expect_text(_parse(line).problem, problems[line])


func test_the_server_has_the_classic_defaults_and_limits() -> void:
	var options := ServerOptions.new([])
	expect([options.room_size, options.tick_hz, options.timeout], [128, 20, 5.0])
	expect_text(ServerOptions.new(["--room-size", "256"]).problem, "from 1 to 255")


func _parse(line: String) -> ClientOptions:
	return ClientOptions.new(line.split(" "))
