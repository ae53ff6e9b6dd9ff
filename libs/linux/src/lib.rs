//! Every call that only Linux has. Each makes the server faster or smoother, and none is needed: on other systems it does
//! nothing, and its caller goes on in the ordinary way.

use std::io;
use std::time::Duration;

use socket2::SockRef;

// Containers often forbid io_uring too, so a `Ring` only ever makes the first attempt at a write.
cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")) => {
        mod ring;
        pub use ring::Ring;
    }
    _ => {
        mod no_ring;
        pub use no_ring::Ring;
    }
}

#[cfg(feature = "udp")]
cfg_select! {
    target_os = "linux" => {
        mod batch;
        pub use batch::send_some;
    }
    _ => {
        /// Sends none of them, since this system cannot send packets together.
        pub fn send_some<S>(_: &S, _: &[quinn_udp::Transmit<'_>]) -> usize {
            0
        }
    }
}

/// Ends a TCP connection once what it has sent has gone unacknowledged for `limit`, even if this process has closed it.
pub fn limit_unacknowledged(socket: &SockRef<'_>, limit: Option<Duration>) -> io::Result<()> {
    cfg_select! {
        target_os = "linux" => { socket.set_tcp_user_timeout(limit) }
        _ => { Ok(_ = (socket, limit)) }
    }
}

/// Has the kernel hold at most about this much that a TCP connection has yet to send. Zero lifts the limit.
pub fn limit_unsent(socket: &SockRef<'_>, bytes: u32) -> io::Result<()> {
    cfg_select! {
        target_os = "linux" => { socket.set_tcp_notsent_lowat(bytes) }
        _ => { Ok(_ = (socket, bytes)) }
    }
}

/// Lowers the calling thread's priority, once. Work that comes in bursts, such as saving, then fills the gaps between
/// ticks and frames on a busy core.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    {
        /// Against one busy thread, this still leaves about a fifth of the core.
        const NICENESS: i32 = 6;
        thread_local!(static HAS: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        if !HAS.replace(true) {
            // Where it is not allowed, all that is lost is the smoothness.
            _ = rustix::process::nice(NICENESS);
        }
    }
}
