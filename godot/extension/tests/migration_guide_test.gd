extends "games.gd"
## The script that the guide to host migration shows.

const Guide := preload("guide.gd")


func test_the_migration_guides_scores_outlive_the_host() -> void:
	ProjectSettings.set_setting("nodestrike/server/address", server)
	var script := Guide.first_script("host-migration.md")
	var copies: Array[Node] = []
	var enter := InputEventKey.new()
	enter.keycode = KEY_ENTER
	enter.pressed = true
	for count: int in [1, 2, 3]:
		copies.append(_start(script))
		await until(func() -> bool: return copies.all(_has_players.bind(count)))
		for point in count:
			copies[-1]._input(enter)
		var id := copies[-1].multiplayer.get_unique_id()
		await until(func() -> bool: return copies[0].scores.get(id) == count)
	copies.pop_front().peer.close()
	await until(func() -> bool: return copies.all(_has_players.bind(2)))
	var ids := copies.map(func(copy: Node) -> int: return copy.multiplayer.get_unique_id())
	expect(ids.count(1), 1)
	expect(copies[ids.find(1)].scores, {ids[0]: 2, ids[1]: 3})
	expect(copies[ids.find(1)].said.begins_with("I am the host now"), true)
	ProjectSettings.set_setting("nodestrike/server/address", "")


func _start(script: GDScript) -> Node:
	var branch := Node.new()
	add_child(branch)
	_branches.append(branch.get_path())
	get_tree().set_multiplayer(SceneMultiplayer.new(), branch.get_path())
	var copy: Node = script.new()
	copy.name = "Game"
	branch.add_child(copy)
	return copy


func _has_players(copy: Node, count: int) -> bool:
	return copy.spawner.get_child_count() == count
