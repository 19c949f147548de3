extends RefCounted
## What commands and events mean to a client in an ordinary room. `relay/dialect.gd` extends it.

const Client := preload("../link/client.gd")
const Command := preload("../relay/command.gd")
const Event := preload("../event.gd")

var client: Client


## The client's id, or 0 until it has joined.
func member() -> int:
	return client.ticket.member if client.ticket else 0


func carry_out(command: Command) -> void:
	client.send(command.channel, command.delivery, command.body)


## Sends the commands that have been waiting for their turn.
func send_waiting() -> void:
	pass


func has_waiting() -> bool:
	return false


func backlog() -> int:
	return client.backlog()


## Null if there is none.
func next_event() -> Event:
	return client.next_event()
