//! A large world outgrows the processor's caches, and then a tick is mostly spent waiting for memory.
//! Asking for many things before using any makes those waits overlap.

const LINE: usize = 64;
/// Past this, the processor's own prefetcher has noticed.
const MOST: usize = 16 * LINE;

/// Starts to fetch a value, or the beginning of a large one. It changes nothing.
#[inline]
pub fn warm<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let skew = start.addr() % LINE;
    if size_of_val(value) > 0 {
        for offset in (0..skew + size_of_val(value).min(MOST)).step_by(LINE) {
            branches::prefetch_read_data::<u8, 1>(start.wrapping_sub(skew).wrapping_add(offset));
        }
    }
}
