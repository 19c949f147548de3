extends RefCounted
## All that a connection is opened with.

const Address := preload("address.gd")
const Enter := preload("../wire/enter.gd")

var address: Address
var enter: Enter
var tls_options: TLSOptions
## Whether it has a pin or a token, and no leave to trust any server.
var needs_certificate := false
## In seconds.
var connect_timeout := 10.0
var wait_for_room := 0.0


## With `ws://`, anyone on the path could pose as the server, unless it is on this machine.
func may_dial(other: Address) -> bool:
	return other.is_secure or other.is_loopback() or not needs_certificate
