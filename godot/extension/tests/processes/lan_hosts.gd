extends SceneTree
## The other machine of `lan`. It hosts three games, of which only the first is for `lan_test.gd`.

var _peers: Array[NodeStrikePeer] = [
	NodeStrikePeer.new(), NodeStrikePeer.new(), NodeStrikePeer.new()
]


func _initialize() -> void:
	_peers[0].label = "far"
	_peers[0].create_server(7777, 3)
	_peers[1].host_local(7001)
	_peers[2].game = "another"
	_peers[2].host_local(7002, 0, true)
	print("hosting")


func _process(_delta: float) -> bool:
	for peer in _peers:
		peer.poll()
	return false
