//! Generic segmentation offload (GSO): the kernel takes a *train* of datagrams in one piece, and cuts it apart as late as it likes.

use super::Path;

/// Datagrams for one path, end to end. All are equally long, but for the last, which may be shorter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Train<'a> {
    pub to: &'a Path,
    pub bytes: &'a [u8],
    /// Where to cut, if there is more than one datagram.
    pub segment_len: Option<u16>,
}

impl<'a> Train<'a> {
    /// The most datagrams in a train. Linux takes 64, and 64 KiB.
    pub const LONGEST: usize = 32;

    pub fn single(to: &'a Path, bytes: &'a [u8]) -> Self {
        Self { to, bytes, segment_len: None }
    }

    pub fn datagrams(self) -> impl Iterator<Item = &'a [u8]> {
        let segment_len = self.segment_len.map_or(self.bytes.len().max(1), usize::from);
        self.bytes.chunks(segment_len).chain(self.bytes.is_empty().then_some(self.bytes))
    }
}
