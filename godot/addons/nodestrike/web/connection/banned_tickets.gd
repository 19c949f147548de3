extends RefCounted
## The tickets of the seats from which this process has been banned, which it shows unasked.
##
## A room never bans a local address, so there a ticket is all that it knows a player by.

const Enter := preload("../wire/enter.gd")
const Names := preload("../wire/names.gd")
const Ticket := preload("../wire/ticket.gd")

const MOST_REMEMBERED := 64

## Newest first.
static var _tickets: Array[Ticket] = []


static func remember(ticket: Ticket) -> void:
	_tickets.push_front(ticket)
	if _tickets.size() > MOST_REMEMBERED:
		_tickets.pop_back()


## Null if none bears on this join.
static func find(enter: Enter) -> Ticket:
	for ticket in _tickets:
		if enter.is_for_room_of(ticket):
			return ticket
	return null
