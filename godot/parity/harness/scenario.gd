extends "expectations.gd"
## The base of the files in `scenarios/`, whose `test_` functions each get new players.

const Calls := preload("../game/calls.gd")
const Differences := preload("../differences.gd")
const Player := preload("player.gd")
const RemotePlayer := preload("remote_player.gd")

const JOINS := ["is connecting", "is connected", "connected_to_server", "peer_connected host"]
const LOSES_HOST := ["peer_disconnected host", "is disconnected", "server_disconnected"]
## Godot tells a peer that closes, even a host, that it has lost the server.
const CLOSES := ["is disconnected", "server_disconnected"]

## Sees the errors and warnings that this process prints.
var engine := Witness.new()
var host: Player
var ada: Player
var bob: Player
var cat: Player


func _ready() -> void:
	engine.name = "engine"
	watch(engine)
	host = _add_player("host")
	ada = _add_player("ada")
	bob = _add_player("bob")
	cat = _add_player("cat")


func play(method: String) -> void:
	await call(method)
	await settle()
	conclude()


func open_room(max_clients := 32) -> void:
	host.host(max_clients)
	await sees(host, ["is connected"])
	await until_open()


func until_open() -> void:
	await until("the room to open", func() -> bool: return transport.is_open)


## Has a guest join those who are there, and expects the usual greetings.
func admit(guest: Player, others: Array = [], through_port := transport.port) -> void:
	guest.join(through_port)
	await sees(guest, JOINS)
	await sees_in_any_order(guest, others.map(func(other): return "peer_connected " + other.name))
	for other: Witness in [host] + others:
		await sees(other, ["peer_connected " + guest.name])


func gather(guests: Array) -> void:
	await open_room()
	for index in guests.size():
		await admit(guests[index], guests.slice(0, index))


## Guests that join through its port lose this share of their datagrams, each way.
func add_proxy(loss: float, random_seed := 1) -> Node:
	var proxy := transport.new_proxy(loss, random_seed)
	add_child(proxy)
	return proxy


## Two round trips to the host: what anyone has sent, and what the host relays of it, has arrived.
func settle() -> void:
	for trip in 2:
		for guest: Player in [ada, bob, cat]:
			if _is_admitted(guest):
				var pongs := guest.pongs
				guest.ping()
				await until(guest.name + "'s ping", func() -> bool: return guest.pongs > pongs)
		await get_tree().process_frame


func peers_of(player: Player) -> Array:
	var ids := Array(player.api.get_peers()).map(func(id: int) -> String: return "<%d>" % id)
	var names := transcript.with_names(ids)
	names.sort()
	return names


func _is_admitted(guest: Player) -> bool:
	return (
		host.is_online()
		and guest.is_online()
		and guest.id in host.api.get_peers()
		and 1 in guest.api.get_peers()
	)


func _add_player(player_name: String) -> Player:
	var player := Player.new(player_name, transport)
	watch(player)
	return player
