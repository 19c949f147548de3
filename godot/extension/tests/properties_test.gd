extends "suite.gd"
## A property that is set during a connection takes effect, or is refused and keeps its value.

const ACCESS := {
	"token": "t",
	"server_key": "k",
	"web_address": "wss://example.com",
	"trust_any_key": true,
	"connect_timeout": 3.0,
	"ticket": "t",
	"wait_for_room": 1.0
}
const PEER := {
	"game": "g", "seat_hold": 5.0, "host_migration": true, "host_grace": 1.0, "restart_timeout": 9.0
}
const ROOM := {
	"password": "new",
	"max_clients": 5,
	"public": true,
	"label": "new",
	"room_properties": {"map": "ice"}
}
const PROJECT_NAME := "application/config/name"


func expect_unchanged(object: Object, changes: Dictionary, words: String) -> void:
	for property: String in changes:
		var before: Variant = object.get(property)
		object.set(property, before)
		expect(errors, [])
		object.set(property, changes[property])
		expect([property, object.get(property)], [property, before])
		var printed: Variant = errors.pop_back()
		expect(
			["cannot set " + property in str(printed), words in str(printed), errors],
			[true, true, []]
		)


func expect_changed(object: Object, changes: Dictionary) -> void:
	for property: String in changes:
		object.set(property, changes[property])
		expect(object.get(property), changes[property])


## Commands are carried out in order, so a new label shows that the earlier ones have been.
func await_commands(host: NodeStrikePeer, players: int) -> void:
	host.public = true
	host.label += "."
	await await_list(
		host, [{"name": host.get_room_name(), "label": host.label, "players": players}]
	)


func test_these_tests_know_every_property() -> void:
	var known := {
		"NodeStrikePeer": ACCESS.keys() + ROOM.keys() + PEER.keys() + ["tls_options"],
		"NodeStrikeClient": ACCESS.keys() + ["join_mode", "room_properties", "tls_options"],
	}
	for type: String in known:
		var properties := ClassDB.class_get_property_list(type, true)
		var is_new := func(property: Dictionary) -> bool: return property.name not in known[type]
		expect([properties.size(), properties.filter(is_new)], [known[type].size(), []])


func test_a_password_set_while_hosting_holds_for_newcomers() -> void:
	var game := {"game": "passwords"}
	var host: NodeStrikePeer = await new_host(game, server, "den")
	var early: NodeStrikePeer = await new_guest(host, game)
	host.password = "swordfish"
	await await_commands(host, 2)
	await expect_turned_away(game, server, "den", host.REASON_WRONG_PASSWORD, "password")
	await new_guest(host, game.merged({"password": "swordfish"}))
	host.password = ""
	await await_commands(host, 3)
	await new_guest(host, game)
	expect(early.get_connection_status(), MultiplayerPeer.CONNECTION_CONNECTED)


func test_max_clients_set_while_hosting_holds_for_newcomers() -> void:
	var game := {"game": "sizes", "max_clients": 1}
	var host: NodeStrikePeer = await new_host(game, server, "den")
	await new_guest(host, game)
	host.max_clients = 3
	await await_commands(host, 2)
	await new_guest(host, game)
	host.max_clients = 1
	await await_commands(host, 3)
	await expect_turned_away(game, server, "den", host.REASON_FULL, "full")


func test_changes_made_before_the_room_has_opened_are_not_lost() -> void:
	var game := {"game": "hasty"}
	var host: NodeStrikePeer = new_peer(game)
	host.host_room(server, "den")
	expect_changed(host, ROOM.merged({"max_clients": 1}, true))
	await await_list(host, [{"name": "den", "label": "new", "players": 1}])
	await expect_turned_away(game, server, "den", host.REASON_WRONG_PASSWORD, "password")
	game.password = "new"
	await new_guest(host, game)
	await expect_turned_away(game, server, "den", host.REASON_FULL, "full")


func test_a_host_keeps_what_holds_when_a_value_is_out_of_range() -> void:
	var host: NodeStrikePeer = await new_host()
	expect_unchanged(host, {"max_clients": 0, "password": "p".repeat(513)}, "must be from")
	expect_unchanged(host, {"max_clients": 1024}, "must be from")
	await new_guest(host)


func test_a_label_is_listed_whole_or_refused() -> void:
	var longest := JSON.stringify({"map": "é".repeat(245)})
	expect(longest.to_utf8_buffer().size(), 500)
	var host: NodeStrikePeer = new_peer(
		{"game": "labels", "public": true, "label": longest, "password": "p".repeat(512)}
	)
	expect_unchanged(host, {"label": longest + " "}, "is 501")
	expect(host.host_room(server, "den"), OK)
	await next(host.room_opened)
	expect_unchanged(host, {"label": longest + " "}, "is 501")
	await await_list(host, [{"name": "den", "label": longest, "players": 1}])


func test_room_properties_of_a_wrong_type_or_past_a_limit_change_nothing() -> void:
	var nine := {}
	for number in 9:
		nine[str(number)] = number
	var faults_by_words := {
		'"at" is of type Vector2': {"map": "dust", "at": Vector2.ONE},
		'"none" is of type Nil': {"none": null},
		"a key is of type int": {7: "seven"},
		"at most 8 properties": nine,
		"1 to 32 bytes": {"n".repeat(33): 1},
		'"map" is no good': {"map": "é".repeat(33)},
		"finite": {"rank": NAN},
		'"seed" is 9007199254740993': {"seed": (1 << 53) + 1},
	}
	var options := {"game": "faults", "room_properties": {"map": "ice"}}
	var host: NodeStrikePeer = await new_host(options)
	for object: Object in [new_peer(options), host, new_client()]:
		for words: String in faults_by_words:
			expect_unchanged(object, {"room_properties": faults_by_words[words]}, words)
		expect(object.room_properties.is_read_only(), true)
	host.public = true
	await await_list(host, [{"properties": {"map": "ice"}}])


func test_what_starts_a_connection_cannot_change_until_it_is_closed() -> void:
	var peer: NodeStrikePeer = new_peer()
	var client: NodeStrikeClient = new_client()
	var changes := {
		peer: ACCESS.merged(PEER),
		client: ACCESS.merged({"join_mode": 1, "room_properties": {"a": 1}})
	}
	peer.host_room(server)
	client.connect_to_server(server, "positions", "1", "properties")
	for object: Object in changes:
		expect_unchanged(object, changes[object], "close()")
	await until(func() -> bool: return peer.get_room_name() != "" and client.get_member_id() > 0)
	for object: Object in changes:
		expect_unchanged(object, changes[object], "close()")
		object.close()
		expect_changed(object, changes[object])


func test_a_guest_cannot_change_the_room() -> void:
	var guest: NodeStrikePeer = await new_guest(await new_host())
	expect_unchanged(guest, {"room_properties": {"map": "ice"}}, "only the host")
	expect_unchanged(guest, {"password": "new"}, "close()")
	expect_unchanged(guest, {"max_clients": 5, "public": true, "label": "new"}, "only the host")
	guest.close()
	expect_changed(guest, ROOM)


func test_the_classic_client_refuses_what_would_do_nothing() -> void:
	var client: Node = load("res://addons/nodestrike/classic_client.gd").new()
	add_child(client)
	client.connect_to_server(server)
	await next(client.joined)
	expect_unchanged(client, {"status": 0, "id": 200}, "read only")
	expect_unchanged(client, {"default_port": 9}, "disconnect_from_server()")
	client.disconnect_from_server()
	expect_changed(client, {"default_port": 9})


func test_long_project_names_that_differ_at_the_end_are_different_games() -> void:
	var project: String = ProjectSettings.get_setting(PROJECT_NAME)
	ProjectSettings.set_setting(PROJECT_NAME, "é".repeat(40) + " 1.0")
	var host: NodeStrikePeer = await new_host({}, server, "den")
	await new_guest(host)
	ProjectSettings.set_setting(PROJECT_NAME, "é".repeat(40) + " 2.0")
	await expect_turned_away({}, server, "den", host.REASON_NO_SUCH_ROOM, "same game")
	ProjectSettings.set_setting(PROJECT_NAME, project)
