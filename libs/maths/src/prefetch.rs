//! Software prefetching. A large world outgrows the processor's caches, and then a tick is mostly
//! spent waiting for memory. Prefetching many values before using any makes those waits overlap.

const CACHE_LINE_BYTES: usize = 64;
/// Past this, the processor's own prefetcher has noticed.
const MAX_BYTES: usize = 16 * CACHE_LINE_BYTES;

/// Starts to fetch a value, or the beginning of a large one. It changes nothing.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let skew = start.addr() % CACHE_LINE_BYTES;
    if size_of_val(value) > 0 {
        for offset in (0..skew + size_of_val(value).min(MAX_BYTES)).step_by(CACHE_LINE_BYTES) {
            branches::prefetch_read_data::<u8, 1>(start.wrapping_sub(skew).wrapping_add(offset));
        }
    }
}
