extends RefCounted
## Proof that a seat is this client's. Its text is the same over UDP and over WebSocket.

const Base64 := preload("base64.gd")
const Names := preload("names.gd")
const Reader := preload("reader.gd")
const Ticket := preload("ticket.gd")
const Writer := preload("writer.gd")

const TAG := "nodestrike-ticket-"
const PREFIX := TAG + "1."
const SECRET_BYTES := 16
const KEY_BYTES := 32

var secret: PackedByteArray
var server_key: PackedByteArray
var member: int
var game: String
var version: String
var room: String
## The host that the client dialled, or nothing if that was over UDP.
var web_host := ""


## Null unless the text is a ticket.
static func parse(pasted: String) -> Ticket:
	var text := Names.unquote(pasted)
	if not text.begins_with(PREFIX):
		return null
	var from := Reader.new(Base64.decode(text.trim_prefix(PREFIX)))
	var ticket := Ticket.new()
	ticket.secret = from.raw(SECRET_BYTES)
	ticket.server_key = from.raw(KEY_BYTES)
	ticket.member = from.u32()
	ticket.game = from.text()
	ticket.version = from.text()
	ticket.room = from.text()
	if from.left() > 0:
		ticket.web_host = from.text()
	return null if from.has_failed or from.left() > 0 else ticket


## Why `parse` refused a text. It never repeats the text, which may be secret.
static func fault_of(pasted: String) -> String:
	var text := Names.unquote(pasted)
	if text.begins_with(PREFIX):
		return "the ticket is damaged or cut short"
	if text.begins_with(TAG):
		return "the ticket is in a later release's format"
	return "that is not a ticket, which starts with " + PREFIX


## It goes out before the server has proved anything but its name, so no other host may see it.
func may_be_shown_to(host: String) -> bool:
	return web_host in ["", host]


func to_text() -> String:
	var to := Writer.new().raw(secret).raw(server_key).u32(member)
	to.text(game).text(version).text(room)
	if web_host:
		to.text(web_host)
	return PREFIX + Base64.encode_for_url(to.out)
