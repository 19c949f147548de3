extends RefCounted
## The transports by name. The flags and the menu offer whatever is listed here.

const Client := preload("res://addons/nodestrike/classic_client.gd")
const EnetClient := preload("../enet/enet_client.gd")
const LinkClient := preload("../link/link_client.gd")

const DEFAULT := "udp"
const TITLES: Dictionary[String, String] = {
	"udp": "Classic UDP", "enet": "Godot ENet", "link": "Link"
}


static func create(transport: String) -> Client:
	if transport == "enet":
		return EnetClient.new()
	if transport == "link":
		return LinkClient.new()
	return Client.new()
