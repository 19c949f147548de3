extends "child.gd"
## A server that a test can stop, and start again on the same port.

## For the classes under test.
var address := ""

var _listen_flags := []


func _init() -> void:
	var probe := PacketPeerUDP.new()
	probe.bind(0, "127.0.0.1")
	address = "127.0.0.1:%d" % probe.get_local_port()
	_listen_flags = ["--listen", address]
	if OS.get_environment("SERVER").begins_with("ws"):
		var listener := TCPServer.new()
		listener.listen(0, "127.0.0.1")
		address = "ws://127.0.0.1:%d" % listener.get_local_port()
		_listen_flags += ["--web-listen", address.trim_prefix("ws://")]


func serve(flags := []) -> void:
	var arguments := ["serve", "--metrics-listen", "off"] + _listen_flags
	start(
		OS.get_environment("NODESTRIKE"), arguments + ["--shards", "1", "--cores", "none"] + flags
	)
