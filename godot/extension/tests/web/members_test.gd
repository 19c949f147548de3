extends "../suite.gd"
## The WebSocket classes have the native ones' members, so that one script serves both.

const Factory := preload("res://addons/nodestrike/nodestrike.gd")
const Failure := preload("res://addons/nodestrike/web/failure.gd")
const WebClient := preload("res://addons/nodestrike/web_client.gd")
const WebPeer := preload("res://addons/nodestrike/web_peer.gd")


func test_the_two_peers_have_the_same_members() -> void:
	_expect_same_members(NodeStrikePeer.new(), WebPeer.new())


func test_the_two_clients_have_the_same_members() -> void:
	var web := WebClient.new()
	add_child(web)
	_expect_same_members(new_client(), web)


func test_the_factory_gives_the_native_classes_and_has_their_codes() -> void:
	var client := Factory.create_client()
	add_child(client)
	expect([Factory.has_library(), client.get_class()], [true, "NodeStrikeClient"])
	expect(Factory.create_peer().get_class(), "NodeStrikePeer")
	expect(_script_constants(Factory), _native_constants("NodeStrikePeer"))


func test_every_reason_has_its_words() -> void:
	expect(Failure.WORDS.size(), OS.get_environment("REASONS").split("\n").size())


func _expect_same_members(native: Object, web: Object) -> void:
	var type := native.get_class()
	var script: GDScript = web.get_script()
	var is_variable := func(property: Dictionary) -> bool:
		return property.usage & PROPERTY_USAGE_SCRIPT_VARIABLE != 0
	var native_members := _describe(
		native,
		ClassDB.class_get_method_list(type, true),
		ClassDB.class_get_signal_list(type, true),
		ClassDB.class_get_property_list(type, true)
	)
	var web_members := _describe(
		web,
		script.get_script_method_list(),
		script.get_script_signal_list(),
		script.get_script_property_list().filter(is_variable)
	)
	expect(native_members.size() > 50, true)
	expect(native_members.filter(func(it: String) -> bool: return it not in web_members), [])
	expect(web_members.filter(func(it: String) -> bool: return it not in native_members), [])
	expect(_script_constants(script), _native_constants(type))


## A line for each public member, with its types and defaults.
func _describe(object: Object, methods: Array, signals: Array, properties: Array) -> Array:
	var lines := []
	for method: Dictionary in methods.filter(_is_public):
		var defaults: Array = method.default_args.map(_as_a_script_shows_it)
		var facts := [method.name, _arguments(method), defaults, method.return.type]
		lines.append("func %s(%s) with defaults %s -> %d" % facts)
	for event: Dictionary in signals:
		lines.append("signal %s(%s)" % [event.name, _arguments(event)])
	for property: Dictionary in properties.filter(_is_public):
		var is_exported: bool = property.usage & PROPERTY_USAGE_EDITOR != 0
		var facts := [property.name, property.type, object.get(property.name), is_exported]
		lines.append("var %s: %d = %s, exported: %s" % facts)
	return lines


## GDScript gives null for a default that is no constant.
func _as_a_script_shows_it(default: Variant) -> Variant:
	return null if default is PackedByteArray and default.is_empty() else default


func _is_public(member: Dictionary) -> bool:
	return not member.name.begins_with("_")


func _arguments(member: Dictionary) -> String:
	var describe := func(argument: Dictionary) -> String: return type_string(argument.type)
	return ", ".join(member.args.map(describe))


func _native_constants(type: String) -> Dictionary:
	var constants := {}
	for constant in ClassDB.class_get_integer_constant_list(type, true):
		constants[constant] = ClassDB.class_get_integer_constant(type, constant)
	return constants


## The public whole numbers, its bases' included.
func _script_constants(script: Script) -> Dictionary:
	var constants := _script_constants(script.get_base_script()) if script.get_base_script() else {}
	var all := script.get_script_constant_map()
	for constant: String in all:
		if all[constant] is int and not constant.begins_with("_"):
			constants[constant] = all[constant]
	return constants
