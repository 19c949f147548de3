extends "suite.gd"
## The demo in `godot/demos/migration`, with each player in a process of its own.

const Remote := preload("processes/remote.gd")

var _players: Dictionary[String, Remote] = {}


func test_the_demo_goes_on_after_its_host_is_killed_hands_over_and_quits() -> void:
	for player_name: String in ["ada", "bob", "cat"]:
		await _start(player_name)
		await _agreed_view()
	for player_name: String in ["ada", "bob", "bob", "cat", "cat", "cat"]:
		await _collect_a_coin(player_name)
	var before := await _agreed_view()

	_players.ada.free()
	_players.erase("ada")
	var killed_at := Time.get_unix_time_from_system()
	var after := await _agreed_view()
	await _expect_same_match(before, after)
	for player: Remote in _players.values():
		await until(func() -> bool: return (await player.ask("times")).moved > 0)
		var times: Dictionary = await player.ask("times")
		var late: float = times.moved - times.away - times.grace
		var figures := [times.moved - killed_at, late]
		print("measured: play went on %.2f s after the kill, and %.2f s after the grace" % figures)
		expect([late > -0.5, late < 1], [true, true])
	for player_name: String in _players:
		await _collect_a_coin(player_name)

	# The old host's ticket brings it back as a guest, with its score.
	await _start("ada")
	after = await _agreed_view()
	expect([after.players.ada.score, after.players.ada.id > 1], [before.players.ada.score, true])

	before = after
	var host := _host_in(before)
	await _players[host].ask("press", [KEY_H])
	await until(func() -> bool: return await _players[host].ask("id") != 1)
	after = await _agreed_view()
	await _expect_same_match(before, after)
	await _collect_a_coin(host)

	before = await _agreed_view()
	host = _host_in(before)
	await _players[host].quit()
	_players.erase(host)
	await _expect_same_match(before, await _agreed_view())


func _start(player_name: String) -> void:
	var player := Remote.new(errors)
	add_child(player)
	var script := ProjectSettings.globalize_path("res://processes/demo_player.gd")
	await player.run(
		OS.get_environment("DEMO"),
		script,
		["--server", server, "--room", "coins", "--name", player_name]
	)
	_players[player_name] = player


## Waits until every player sees the same match, with just those players in it.
func _agreed_view() -> Dictionary:
	var views := []
	var do_all_agree := func() -> bool:
		views.clear()
		for player: Remote in _players.values():
			views.append(await player.ask("view"))
		var seen: Dictionary = views[0].players
		return (
			views.count(views[0]) == views.size()
			and seen.size() == _players.size()
			and seen.has_all(_players.keys())
		)
	await until(do_all_agree)
	return views[0]


## It takes the player's own authority to move, and the host's to score.
func _collect_a_coin(player_name: String) -> void:
	var view := await _agreed_view()
	var score: int = view.players[player_name].score
	await _players[player_name].ask("move_to", [view.coins[0]])
	await until(func() -> bool: return (await _agreed_view()).players[player_name].score > score)


func _expect_same_match(before: Dictionary, after: Dictionary) -> void:
	var host := _host_in(after)
	expect([host in after.players, host == _host_in(before)], [true, false])
	expect([after.coins.size(), after.coins], [5, before.coins])
	for player_name: String in after.players:
		var old: Dictionary = before.players[player_name]
		var new: Dictionary = after.players[player_name]
		expect([player_name, new.position, new.score], [player_name, old.position, old.score])
		expect(
			[new.authority, await _players[player_name].ask("id")], [[new.id, new.id, 1], new.id]
		)
		if player_name != host and old.id != 1:
			expect(new.id, old.id)


func _host_in(view: Dictionary) -> String:
	for player_name: String in view.players:
		if view.players[player_name].id == 1:
			return player_name
	return ""
