//! A connection leaves the cache between its datagrams. Asked for at once, its parts arrive together.

const LINE: usize = 64;

/// Asks for the whole of `value`.
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    for offset in (0..size_of_val(value) + start.addr() % LINE).step_by(LINE) {
        branches::prefetch_read_data::<_, 0>(start.wrapping_add(offset));
    }
}

/// Asks for the first item, or in an empty queue, for where it will go.
pub fn prefetch_front<T>(items: &[T]) {
    branches::prefetch_read_data::<_, 0>(items.as_ptr());
}
