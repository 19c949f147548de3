extends RefCounted
## One WebSocket, with buffers for all that a server may have in flight.

const Address := preload("address.gd")
const DelayLine := preload("delay_line.gd")
const Network := preload("network.gd")

## In a browser, Godot drops what overflows either. A server has at most 256 KiB in flight, which
## may be packets of a dozen bytes, and this end keeps to the same.
const BUFFER_BYTES := 1 << 20
const MOST_PACKETS := 1 << 15

var _peer := WebSocketPeer.new()
var _address: Address
var _network: Network
var _has_started := false
var _has_failed := false
var _sending := DelayLine.new()
var _arriving := DelayLine.new()


func _init(address: Address, network: Network) -> void:
	_address = address
	_network = network
	_peer.inbound_buffer_size = BUFFER_BYTES
	_peer.outbound_buffer_size = BUFFER_BYTES
	_peer.max_queued_packets = MOST_PACKETS


func is_open() -> bool:
	return not _has_failed and _peer.get_ready_state() == WebSocketPeer.STATE_OPEN


## Whether it has failed or closed, and all that came before has been read.
func is_broken() -> bool:
	var has_closed := _has_started and _peer.get_ready_state() >= WebSocketPeer.STATE_CLOSING
	return (_has_failed or has_closed) and _arriving.is_empty()


## Gives the packets that have arrived. A text message reads as an empty packet, which is no packet.
func poll() -> Array[PackedByteArray]:
	if _network.is_cut_off():
		return []
	if not _has_started:
		_has_started = true
		var tls_options := _network.tls_options if _address.is_secure else null
		_has_failed = _peer.connect_to_url(_address.url, tls_options) != OK
	for packet in _sending.take_due():
		_write(packet)
	_peer.poll()
	var packets: Array[PackedByteArray] = []
	while _peer.get_available_packet_count() > 0:
		var packet := _peer.get_packet()
		packets.append(PackedByteArray() if _peer.was_string_packet() else packet)
	if _network.is_perfect() and _arriving.is_empty():
		return packets
	for packet in packets:
		_arriving.push(packet, _network.draw_delay())
	return _arriving.take_due()


## Answers the server's WebSocket pings, and leaves the packets for `poll`.
func answer_pings() -> void:
	if is_open() and not _network.is_cut_off():
		_peer.poll()


func send(packet: PackedByteArray) -> void:
	if _network.is_perfect() and _sending.is_empty():
		_write(packet)
	else:
		_sending.push(packet, _network.draw_delay())


func close() -> void:
	if is_open() and not _network.is_cut_off():
		_peer.close()


## A packet is never skipped: the socket counts as broken instead, and the connection resumes.
func _write(packet: PackedByteArray) -> void:
	if not is_open():
		return
	var has_room := _peer.get_current_outbound_buffered_amount() + packet.size() < BUFFER_BYTES
	_has_failed = not has_room or _peer.send(packet) != OK
