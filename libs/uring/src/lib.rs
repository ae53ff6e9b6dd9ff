//! Writes to many sockets in one system call, with Linux's io_uring. This is the project's only unsafe code.
//!
//! Nothing may depend on it: other systems lack io_uring, and containers often forbid it. A [`Ring`] only
//! makes the first attempt at each write, and its caller writes what is left in the ordinary way.

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")) => {
        mod ring;
        pub use ring::Ring;
    }
    _ => {
        mod unsupported;
        pub use unsupported::Ring;
    }
}
