extends RefCounted
## Writes Link's types to `out`. Each method returns the writer, so that calls can be chained.

const Writer := preload("writer.gd")

var out := PackedByteArray()


func u8(value: int) -> Writer:
	out.append(value & 0xff)
	return self


func u16(value: int) -> Writer:
	out.encode_u16(_grow(2), value & 0xffff)
	return self


func u24(value: int) -> Writer:
	return u16(value).u8(value >> 16)


func u32(value: int) -> Writer:
	out.encode_u32(_grow(4), value & 0xffff_ffff)
	return self


func f64(value: float) -> Writer:
	out.encode_double(_grow(8), value)
	return self


func varint(value: int) -> Writer:
	while value >= 0x80:
		out.append(value & 0x7f | 0x80)
		value >>= 7
	return u8(value)


func raw(value: PackedByteArray) -> Writer:
	out.append_array(value)
	return self


func bytes(value: PackedByteArray) -> Writer:
	return varint(value.size()).raw(value)


func text(value: String) -> Writer:
	return bytes(value.to_utf8_buffer())


## Returns where the new bytes start.
func _grow(count: int) -> int:
	var start := out.size()
	out.resize(start + count)
	return start
