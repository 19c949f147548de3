extends RefCounted
## Opens sockets, one after another, until one brings an answer to a Hello or a Resume.

const Address := preload("address.gd")
const Clock := preload("clock.gd")
const Network := preload("network.gd")
const Socket := preload("socket.gd")

## In seconds. The pause after a failed socket doubles from the first to the longest.
const FIRST_PAUSE := 0.25
const LONGEST_PAUSE := 2.0
## A socket that was opened on a network that has since gone may never fail by itself. It gets as
## long as the server gives it, since to start again would only lengthen a slow server's queue.
const SOCKET_PATIENCE := 10.0

## Null during a pause.
var socket: Socket
## Whether the server may have had the question.
var has_asked := false
## The real time of the latest asking.
var asked_at := 0.0
var failure_count := 0

var _address: Address
var _network: Network
var _question: PackedByteArray
var _has_asked_on_socket := false
var _pause := FIRST_PAUSE
## When to open the next socket, or to give up on this one.
var _deadline := 0.0


func _init(address: Address, network: Network, question: PackedByteArray) -> void:
	_address = address
	_network = network
	_question = question


## Gives the answer and the packets behind it, or nothing yet.
func poll(now: float) -> Array[PackedByteArray]:
	if not socket:
		if now < _deadline:
			return []
		socket = Socket.new(_address, _network)
		_has_asked_on_socket = false
		_deadline = now + SOCKET_PATIENCE
	var packets := socket.poll()
	if packets:
		return packets
	if socket.is_open() and not _has_asked_on_socket:
		socket.send(_question)
		_has_asked_on_socket = true
		has_asked = true
		_deadline = now + SOCKET_PATIENCE
		asked_at = Clock.real_time()
	elif socket.is_broken() or now >= _deadline:
		socket.close()
		socket = null
		failure_count += 1
		_deadline = now + _pause
		_pause = minf(2 * _pause, LONGEST_PAUSE)
	return []
