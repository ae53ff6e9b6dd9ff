//! Saving and recording come in bursts. On a busy core they should fill the gaps between ticks and frames,
//! and not take turns with them.

/// Against one busy thread, this still leaves about a fifth of the core.
#[cfg(target_os = "linux")]
const NICENESS: i32 = 6;

/// Lowers the calling thread's priority, once. Only Linux keeps one for each thread.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    {
        thread_local!(static HAS: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        if !HAS.replace(true) {
            // Where it is not allowed, all that is lost is the smoothness.
            _ = rustix::process::nice(NICENESS);
        }
    }
}
