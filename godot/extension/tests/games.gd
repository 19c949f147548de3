extends "suite.gd"
## The base of the tests that play `game.gd`, each copy on a branch with its own SceneMultiplayer.

const Game := preload("game.gd")

var _branches: Array[NodePath] = []


func _exit_tree() -> void:
	for branch in _branches:
		get_tree().set_multiplayer(null, branch)


func new_game(peer: MultiplayerPeer = null) -> Game:
	var branch := Node.new()
	add_child(branch)
	_branches.append(branch.get_path())
	get_tree().set_multiplayer(SceneMultiplayer.new(), branch.get_path())
	var game := Game.new()
	game.name = "Game"
	if peer:
		game.peer = peer
	branch.add_child(game)
	return game


func host_game(options := {}, address: String = server, room := "") -> Game:
	var host := new_game()
	host.host(address, room, options)
	await sees(host, ["room_opened"])
	return host


## Waits until everyone has met the newcomer, and forgets those signals.
func join_game(others: Array[Game], options := {}, address: String = server) -> Game:
	var guest := new_game()
	guest.join(address, others[0].peer.get_room_name(), options)
	await meet(others + ([guest] as Array[Game]))
	return guest


## Waits until these games, and no others, are connected and have each guest's avatar.
func meet(games: Array[Game]) -> void:
	var have_met := func(game: Game) -> bool:
		var ids := games.map(func(other: Game) -> int: return other.id())
		ids.sort()
		return (
			game.avatar_ids() == ids.slice(1)
			and game.multiplayer.get_peers().size() == ids.size() - 1
		)
	await until(func() -> bool: return games.all(have_met))
	for game in games:
		game.events.clear()


## Expects these signals next, and forgets them.
func sees(game: Game, events: Array[String]) -> void:
	await until(func() -> bool: return game.events.size() >= events.size())
	expect(game.events.slice(0, events.size()), events)
	game.events = game.events.slice(events.size())


func cut_off(game: Game) -> void:
	game.peer.simulate_network(0, 0, 1)


func reconnect(game: Game) -> void:
	game.peer.simulate_network(0, 0, 0)


## The server hears no goodbye.
func crash(game: Game) -> void:
	cut_off(game)
	game.multiplayer.multiplayer_peer = null
	game.peer.close()
	game.free()


## Shows that the synchronizer that was never spawned still works, and does so at once.
func expect_weather(host: Game, guest: Game) -> void:
	var frame := Engine.get_process_frames()
	host.weather = str(frame)
	await until(func() -> bool: return guest.weather == host.weather)
	expect(Engine.get_process_frames() - frame < 500, true)


## Has the host's synchronizer count far ahead, as it would in a long match.
func age(host: Game) -> void:
	for poll in 1000:
		host.multiplayer.poll()
		# A long frame would make the other web peers in this process away.
		if poll % 10 == 0:
			await get_tree().process_frame
