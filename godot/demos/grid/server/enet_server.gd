extends Node
## The ENet server's entry point: it reads the flags, sets the frame rate and starts the relay.

const Classic := preload("res://addons/nodestrike/classic_client.gd")
const Options := preload("options.gd")
const Relay := preload("relay.gd")

const ALL_ADDRESSES := "*"
const LARGEST_UNFRAGMENTED_ROOM := 150


func _ready() -> void:
	var options := Options.new(OS.get_cmdline_user_args())
	if options.problem:
		_quit(Options.Flags.EXIT_USAGE, options.problem)
		return
	if options.room_size > LARGEST_UNFRAGMENTED_ROOM:
		printerr("warning: ENet fragments the TICK of a room over %d" % LARGEST_UNFRAGMENTED_ROOM)
	_set_frame_rate(options.frame_rate)
	_listen(options)


func _set_frame_rate(frame_rate: int) -> void:
	Engine.physics_ticks_per_second = 1  # Nothing here uses physics.
	if frame_rate > 0:
		Engine.max_fps = frame_rate
		# Without a window the engine makes each frame last this long, whatever max_fps says.
		OS.low_processor_usage_mode_sleep_usec = floori(1e6 / frame_rate)


func _listen(options: Options) -> void:
	var address := Classic.parse_address(options.listen, Relay.Wire.DEFAULT_PORT, ALL_ADDRESSES)
	var ip := _resolve(address.host)
	if ip.is_empty():
		_quit(1, "cannot find the host '%s'; pass --listen an IP address" % address.host)
		return
	var relay := Relay.new(options)
	add_child(relay)
	var port := relay.listen(ip, address.port)
	if port == 0:
		var cause := "address in use, or not of this machine"
		if ":" in ip:
			cause += ", or this Godot's ENet has no IPv6"
		_quit(1, "cannot bind %s: %s; stop the other server or pass --listen" % [address, cause])
		return
	address.host = "0.0.0.0" if ip == ALL_ADDRESSES else ip
	address.port = port
	print("listening on %s" % address)


func _resolve(host: String) -> String:
	if host == ALL_ADDRESSES or host == "::":
		return ALL_ADDRESSES
	if host.is_valid_ip_address():
		return host
	var ipv4 := IP.resolve_hostname(host, IP.TYPE_IPV4)
	return ipv4 if ipv4 else IP.resolve_hostname(host, IP.TYPE_IPV6)


func _quit(exit_code: int, reason: String) -> void:
	printerr("error: ", reason)
	get_tree().quit(exit_code)
