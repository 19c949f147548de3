extends RefCounted
## How a connection opens its sockets, and what `simulate_network` adds to them.

var tls_options: TLSOptions
## Each way, in seconds.
var delay := 0.0
var jitter := 0.0
## From 0 to 1. TCP loses nothing, so a loss is a delay, and with 1 nothing passes until that ends.
var loss := 0.0


func is_cut_off() -> bool:
	return loss >= 1.0


func is_perfect() -> bool:
	return delay == 0.0 and jitter == 0.0 and loss == 0.0


## How long a packet takes. One that is lost takes a round trip more, to be sent again.
func draw_delay() -> float:
	var resend := 2 * delay if randf() < loss else 0.0
	return delay + randf() * jitter + resend
