extends RefCounted
## What a client is told when its room has a new host.

const RoomSettings := preload("room_settings.gd")

## The id that the new host had.
var successor: int
## The old host's id as a guest, or 0 if it has no seat.
var former_host: int
## This client's id from now on.
var member: int
## These two are for the new host only.
var state := PackedByteArray()
var settings: RoomSettings
