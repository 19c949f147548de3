extends RefCounted
## The packets to one other peer.
##
## Link's channels take turns, where ENet sends in the order of the calls, and games rely on that: a
## spawn goes on channel 0, and an RPC to the new node may go on any. So packets are numbered, and a
## reliable one waits for those that went before it on channel 0.

const Command := preload("../relay/command.gd")
const Packet := preload("packet.gd")
const Protocol := preload("../wire/protocol.gd")
const Writer := preload("../wire/writer.gd")

var _last := 0
var _last_on_zero := 0


## Gives the messages that carry a packet.
func split(to: int, channel: int, mode: int, bytes: PackedByteArray) -> Array[Command]:
	_last += 1
	var is_reliable := (
		mode == MultiplayerPeer.TRANSFER_MODE_RELIABLE or bytes.size() > Packet.LONGEST_UNRELIABLE
	)
	if is_reliable and channel == 0:
		_last_on_zero = _last
	var messages: Array[Command] = []
	for start in range(0, maxi(bytes.size(), 1), Packet.PIECE):
		var end := start + Packet.PIECE
		var header := Writer.new().u32(_last << 2 | (Packet.MORE if end < bytes.size() else mode))
		if is_reliable and channel != 0:
			header.u32(_last_on_zero)
		var message := Command.message(to, channel, header.raw(bytes.slice(start, end)).out)
		# Newest-only would do for the ordered mode, but that in the relay all senders share a
		# channel.
		if not is_reliable:
			message.delivery = Protocol.Delivery.UNRELIABLE
		messages.append(message)
	return messages
