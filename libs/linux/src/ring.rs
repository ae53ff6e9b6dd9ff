//! The ring. It is sound because of three invariants:
//!
//! 1. Between calls, it holds no request, either queued or with the kernel.
//! 2. A call borrows the sockets and the bytes, and neither returns nor unwinds while the kernel may use them.
//! 3. The kernel takes requests only during our own system call, since the ring has no polling thread. So
//!    those that it has not taken can be discarded with the ring.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use io_uring::{IoUring, opcode, types};

/// The most writes in one system call.
const ENTRIES: usize = 1024;
/// A full socket fails its write at once. Otherwise the kernel would keep it for later.
const FLAGS: i32 = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;

/// An io_uring, for the thread that made it. It takes one file descriptor.
pub struct Ring(Option<IoUring>);

impl Ring {
    /// Fails before Linux 6.1, and where io_uring is forbidden.
    pub fn new() -> io::Result<Ring> {
        let mut builder = IoUring::builder();
        builder.setup_single_issuer().setup_defer_taskrun().setup_submit_all();
        Ok(Ring(Some(builder.build(ENTRIES as u32)?)))
    }

    /// Offers each socket its bytes, without waiting, and returns how many it took. That is 0 for a socket
    /// that is full or broken, and for all of them once the ring has failed.
    ///
    /// A stream must be named only once, or a write that was cut short could be followed by the next.
    pub fn send<S: AsFd>(&mut self, writes: &[(&S, &[u8])]) -> Vec<usize> {
        let mut taken = vec![0; writes.len()];
        for (writes, taken) in writes.chunks(ENTRIES).zip(taken.chunks_mut(ENTRIES)) {
            // It is out of its place meanwhile, so that it is dropped if `as_fd` panics.
            self.0 = self.0.take().and_then(|ring| send_some(ring, writes, taken));
        }
        taken
    }
}

/// Gives the ring back, unless it has failed.
fn send_some<S: AsFd>(
    mut ring: IoUring,
    writes: &[(&S, &[u8])],
    taken: &mut [usize],
) -> Option<IoUring> {
    let mut queue = ring.submission();
    for (index, (socket, bytes)) in (0..).zip(writes) {
        let (socket, length) = (socket.as_fd().as_raw_fd(), bytes.len().min(i32::MAX as usize));
        let send = opcode::Send::new(types::Fd(socket), bytes.as_ptr(), length as u32).flags(FLAGS);
        // SAFETY: the socket and the bytes are borrowed until this function returns. By then the loop below
        // has seen the request complete, or it is dropped with the ring before the kernel has taken it.
        #[expect(unsafe_code)]
        unsafe { queue.push(&send.build().user_data(index)) }.expect("the queue began empty");
    }
    drop(queue);
    let mut unfinished = writes.len();
    while unfinished > 0 {
        let has_failed = ring.submit_and_wait(unfinished).is_err();
        for completion in ring.completion() {
            taken[completion.user_data() as usize] = completion.result().max(0) as usize;
            unfinished -= 1;
        }
        // With any request still in the kernel, there is no choice but to try again.
        if has_failed && unfinished > 0 && ring.submission().len() == unfinished {
            return None;
        }
    }
    Some(ring)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::os::unix::net::UnixStream;

    use super::*;

    /// `None` where io_uring is forbidden, which leaves nothing to test.
    fn ring() -> Option<Ring> {
        Ring::new().inspect_err(|error| eprintln!("skipped: {error}")).ok()
    }

    fn read_all(sender: UnixStream, mut receiver: UnixStream) -> Vec<u8> {
        drop(sender);
        let mut bytes = Vec::new();
        receiver.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn a_full_or_broken_socket_holds_up_no_other_and_gets_nothing_later() {
        let Some(mut ring) = ring() else { return };
        let [mut full, broken, slow, ready] = [(); 4].map(|()| UnixStream::pair().unwrap());
        full.0.set_nonblocking(true).unwrap();
        while full.0.write(&[0; 4096]).is_ok() {}
        drop(broken.1);
        let large = vec![7; 16 << 20];
        let taken = ring.send(&[
            (&full.0, b"late"),
            (&broken.0, b"lost"),
            (&slow.0, &large),
            (&ready.0, b"hello"),
        ]);
        assert_eq!([taken[0], taken[1], taken[3]], [0, 0, 5]);
        assert!((1..large.len()).contains(&taken[2]));
        assert!(read_all(full.0, full.1).iter().all(|&byte| byte == 0));
        assert_eq!(read_all(slow.0, slow.1).len(), taken[2]);
        assert_eq!(read_all(ready.0, ready.1), b"hello");
    }

    #[test]
    fn more_writes_than_the_ring_holds_each_get_their_own_result() {
        let Some(mut ring) = ring() else { return };
        let receiver = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let sender = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        sender.connect(receiver.local_addr().unwrap()).unwrap();
        let lengths: Vec<_> = (0..2 * ENTRIES + 5).map(|index| 1 + index % 97).collect();
        let writes: Vec<_> = lengths.iter().map(|&length| (&sender, &[0; 97][..length])).collect();
        assert_eq!(ring.send(&writes), lengths);
    }

    #[test]
    fn a_ring_that_the_kernel_refuses_writes_nothing() {
        let Some(mut ring) = ring() else { return };
        let (sender, receiver) = UnixStream::pair().unwrap();
        // The kernel refuses any thread but the ring's own.
        let elsewhere = || ring.send(&[(&sender, b"first")]);
        assert_eq!(std::thread::scope(|scope| scope.spawn(elsewhere).join().unwrap()), [0]);
        assert_eq!(ring.send(&[(&sender, b"second")]), [0]);
        assert_eq!(read_all(sender, receiver), b"");
    }
}
