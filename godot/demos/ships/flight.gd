extends Node
## The game loop: keys go to the Rust client, and its world goes to the screen.

const ChaseCamera := preload("view/chase_camera.gd")
const Dialog := preload("ui/dialog.gd")
const Explosion := preload("view/explosion.gd")
const Markers := preload("ui/markers.gd")
const Models := preload("view/models.gd")
const Overlay := preload("ui/overlay.gd")
const Pilot := preload("pilot.gd")
const Space := preload("view/space.gd")

const ROOM := "arena"

var client := ShipsClient.new()
var overlay := Overlay.new()
var dialog := Dialog.new()
## The player's ship, or null until the server has given it one.
var ship: ShipsObject

var _camera := ChaseCamera.new()
var _markers := Markers.new(_camera)
var _models := Models.new()


func _init() -> void:
	for child: Node in [client, Space.new(), _camera, _markers, overlay, dialog]:
		add_child(child)
	client.spawned.connect(_on_spawned)
	client.hit.connect(_on_hit)
	client.closed.connect(_on_closed)
	overlay.conditions_changed.connect(client.set_conditions)
	dialog.join_requested.connect(join)


func _process(delta: float) -> void:
	if ship != null:
		client.steer(Pilot.thrust(ship), Pilot.torque(ship, delta), Pilot.is_firing())
	client.update()
	ship = client.get_own_ship()
	overlay.visible = ship != null
	if ship != null:
		dialog.hide()
		_camera.follow(ship, delta)
		overlay.show_flight(ship, client.get_stats())


func join(address: String) -> void:
	dialog.show_joining(address)
	client.join(address, ROOM)
	overlay.announce_conditions()


func _on_spawned(object: ShipsObject) -> void:
	_models.dress(object)
	object.add_to_group(object.kind)


## An event holds ids and no places, so this looks where the shot, or else its target, was drawn.
func _on_hit(shot: int, target: int) -> void:
	for id: int in [shot, target]:
		if client.get_object(id) != null:
			add_child(Explosion.new(client.get_object(id).position))
			break
	if ship != null and target == ship.id:
		_markers.flash()


func _on_closed(reason: String) -> void:
	dialog.show_failure("Cannot join" if ship == null else "Disconnected", reason)
