extends "suite.gd"
## The server's address and key as project settings.

const ADDRESS := "nodestrike/server/address"
const KEY := "nodestrike/server/key"
const WEB_ADDRESS := "nodestrike/server/web_address"
const BAD := ERR_INVALID_PARAMETER

## The setting that these classes dial.
var _dialled := WEB_ADDRESS if is_web else ADDRESS


func _exit_tree() -> void:
	for setting: String in [ADDRESS, KEY, WEB_ADDRESS]:
		ProjectSettings.set_setting(setting, "")


func test_an_empty_address_in_any_call_means_the_projects_server() -> void:
	ProjectSettings.set_setting(_dialled, " %s\n" % server)
	var options := {"game": "settings", "public": true}
	var host: NodeStrikePeer = new_peer(options)
	expect(host.host_room(), OK)
	var room: String = (await next(host.room_opened))[0]
	var guests := [new_peer(options), new_peer(options), new_peer(options)]
	expect(guests[0].join_room("", room), OK)
	expect(guests[1].join_or_host_room(" ", room), OK)
	expect(guests[2].quick_play("", {}), OK)
	await until(func() -> bool: return guests.all(func(it): return it.get_room_name() == room))
	expect([host.list_rooms(), host.find_rooms("", {})], [OK, OK])
	for answer in 2:
		expect((await next(host.rooms_listed))[0].map(func(it): return it.name), [room])
	var client: NodeStrikeClient = new_client()
	expect(client.connect_to_server("", "relay", "settings", "den"), OK)
	expect(await next(client.joined), [1, "den"])


func test_an_override_for_a_feature_outranks_the_setting() -> void:
	ProjectSettings.set_setting(_dialled, "not an address")
	ProjectSettings.set_setting(_dialled + ".editor", server)
	expect((await new_host({}, "")).get_room_name().length(), 6)
	ProjectSettings.set_setting(_dialled + ".editor", null)


func test_a_calls_own_address_outranks_the_settings() -> void:
	ProjectSettings.set_setting(ADDRESS, "not an address")
	ProjectSettings.set_setting(WEB_ADDRESS, "not an address either")
	await new_guest(await new_host())


func test_the_projects_key_lets_a_token_be_shown_and_turns_other_servers_away() -> void:
	ProjectSettings.set_setting(_dialled, OS.get_environment("GUARDED_SERVER"))
	ProjectSettings.set_setting(KEY, OS.get_environment("KEY") + "\r\n")
	var grace := {"token": OS.get_environment("HOST_TOKEN"), "game": "settings"}
	(await new_host(grace, "", "vault")).close()
	# Over WebSocket a certificate takes the key's place.
	if not is_web:
		ProjectSettings.set_setting(ADDRESS, server)
		await expect_turned_away({}, "", "den", NodeStrikePeer.REASON_WRONG_KEY, "key")


func test_a_setting_that_is_missing_or_no_good_is_named() -> void:
	var peer: NodeStrikePeer = new_peer()
	var client: NodeStrikeClient = new_client()
	expect_refusal(peer, peer.host_room(), BAD, _dialled)
	expect_refusal(peer, peer.list_rooms(), BAD, _dialled)
	expect_refusal(client, client.connect_to_server("", "a", "1", "den"), BAD, _dialled)
	ProjectSettings.set_setting(WEB_ADDRESS, "localhost")
	expect_refusal(peer, peer.host_room(), BAD, WEB_ADDRESS)
	ProjectSettings.set_setting(WEB_ADDRESS, "")
	ProjectSettings.set_setting(_dialled, server)
	ProjectSettings.set_setting(KEY, "not a key")
	expect_refusal(peer, peer.host_room(), BAD, KEY)


func test_the_editor_shows_the_settings() -> void:
	var shown := []
	for property in ProjectSettings.get_property_list():
		if property.name.begins_with("nodestrike/") and property.usage & PROPERTY_USAGE_EDITOR:
			if property.usage & PROPERTY_USAGE_EDITOR_BASIC_SETTING:
				shown.append(property.name)
	expect(shown, [ADDRESS, KEY, WEB_ADDRESS])
