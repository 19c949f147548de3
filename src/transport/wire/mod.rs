//! Link's bytes, as `docs/link-protocol.md` specifies them. Numbers are little-endian.

pub mod control;
pub mod enter;
pub mod frame;
pub mod packet;
pub mod redirect;
pub mod web;

use std::time::Duration;

/// The version of the format.
pub const VERSION: u8 = 1;

/// Reads fields from the front of some bytes. Each gives `None` if it is cut short or ill-formed.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u24(&mut self) -> Option<u32> {
        self.array().map(|[low, middle, high]| u32::from_le_bytes([low, middle, high, 0]))
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn f64(&mut self) -> Option<f64> {
        self.array().map(f64::from_le_bytes).filter(|number| !number.is_nan())
    }

    /// Unsigned LEB128, of at most eight bytes, so that no sum of two overflows.
    pub fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    pub fn micros(&mut self) -> Option<Duration> {
        self.varint().map(Duration::from_micros)
    }

    /// A varint, and that many bytes.
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.varint()?;
        self.take(len.try_into().ok()?)
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }
}

/// Where fields are written.
pub trait Writer {
    fn put(&mut self, bytes: &[u8]) -> &mut Self;

    fn u8(&mut self, value: u8) -> &mut Self {
        self.put(&[value])
    }

    fn u16(&mut self, value: u16) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    fn u24(&mut self, value: u32) -> &mut Self {
        self.put(&value.to_le_bytes()[..3])
    }

    fn u32(&mut self, value: u32) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    fn f64(&mut self, value: f64) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    fn varint(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.u8(value as u8)
    }

    fn micros(&mut self, time: Duration) -> &mut Self {
        self.varint(time.as_micros() as u64)
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.varint(bytes.len() as u64).put(bytes)
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }
}

impl Writer for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.extend_from_slice(bytes);
        self
    }
}

/// Fills a buffer. What does not fit is counted and not written, so one check at the end is enough.
pub struct Cursor<'a> {
    buffer: &'a mut [u8],
    len: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Keeps what `write` writes only if all of it fits.
    pub fn try_write(&mut self, write: impl FnOnce(&mut Self)) -> bool {
        let before = self.len;
        write(self);
        let fits = self.len <= self.buffer.len();
        if !fits {
            self.len = before;
        }
        fits
    }

    pub fn written(&self) -> &[u8] {
        &self.buffer[..self.len]
    }
}

impl Writer for Cursor<'_> {
    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        if let Some(room) = self.buffer.get_mut(self.len..self.len + bytes.len()) {
            room.copy_from_slice(bytes);
        }
        self.len += bytes.len();
        self
    }
}

/// The number nearest to `near` whose lowest `bits` bits are `low`.
pub fn widen(low: u32, bits: u32, near: u64) -> u64 {
    let span = 1 << bits;
    let ahead = u64::from(low).wrapping_sub(near) % span;
    if ahead <= span / 2 || near + ahead < span { near + ahead } else { near + ahead - span }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_is_right_on_both_sides_of_every_wrap() {
        for (bits, wrap) in [(16, 1 << 16), (16, 1 << 32), (24, 1 << 24), (24, 1 << 48)] {
            for near in wrap - 3..wrap + 3u64 {
                for number in [near - 32_767, near - 4, near, near + 4, near + 32_768] {
                    assert_eq!(widen(number as u32 % (1 << bits), bits, near), number);
                }
            }
        }
        assert_eq!(widen(0xffff, 16, 0), 0xffff, "nothing comes before zero");
    }

    #[test]
    fn varints_read_back_and_an_endless_one_is_refused() {
        for value in [0, 127, 128, 16_384, (1 << 56) - 1] {
            assert_eq!(Reader(Vec::new().varint(value)).varint(), Some(value));
        }
        assert_eq!(Reader(&[0x80; 12]).varint(), None);
    }
}
