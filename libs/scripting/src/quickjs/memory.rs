//! An interpreter's heap and stack: how far they may grow, and reading its buffers.
//!
//! QuickJS has a limit of its own, but tells only the script when that is met, and a script can catch it.

#![allow(unsafe_code, reason = "QuickJS offers no allocator, stack or buffer's bytes without it")]

use std::cell::Cell;
use std::ptr::null_mut;
use std::rc::Rc;

use rquickjs::allocator::{Allocator, RustAllocator};
use rquickjs::{ArrayBuffer, Ctx, qjs};

/// What is left after the limit has been met, so that the error can say where.
const RESERVE_BYTES: usize = 256 * 1024;
/// Copying a large value is one step however long it takes, so a call may make only this many times its heap of them.
const TURNOVER: usize = 16;
/// QuickJS takes small values from pages of 4 KiB, which it gets and frees as its history has it.
const LARGE_BYTES: usize = 8 * 1024;

#[derive(Debug, Default)]
pub(super) struct Heap {
    used: Cell<usize>,
    limit: Cell<usize>,
    turnover_left: Cell<usize>,
    is_exhausted: Cell<bool>,
}

impl Heap {
    pub fn used(&self) -> usize {
        self.used.get()
    }

    /// Lets it grow by this much from now on.
    pub fn allow(&self, bytes: usize) {
        self.limit.set(self.used() + bytes);
        self.turnover_left.set(bytes * TURNOVER);
    }

    /// Whether it has ever refused.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted.get()
    }

    fn may_grow(&self, bytes: usize) -> bool {
        let large = if bytes >= LARGE_BYTES { bytes } else { 0 };
        let fits = self.used().saturating_add(bytes) <= self.limit.get();
        match self.turnover_left.get().checked_sub(large).filter(|_| fits) {
            Some(left) => self.turnover_left.set(left),
            None if self.is_exhausted.replace(true) => return false,
            None => {
                self.allow(RESERVE_BYTES);
                return false;
            }
        }
        true
    }
}

pub(super) struct LimitedAllocator(pub Rc<Heap>);

impl LimitedAllocator {
    /// Notes a new block, which may be null, in place of one of `before` bytes.
    fn note(&self, block: *mut u8, before: usize) -> *mut u8 {
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just returned it.
            let size = unsafe { RustAllocator::usable_size(block) };
            self.0.used.set(self.0.used() + size - before);
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it, and null is allowed for a refusal.
unsafe impl Allocator for LimitedAllocator {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        if self.0.may_grow(size) { self.note(RustAllocator.alloc(size), 0) } else { null_mut() }
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        match self.0.may_grow(count.saturating_mul(size)) {
            true => self.note(RustAllocator.calloc(count, size), 0),
            false => null_mut(),
        }
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller got it from this allocator.
        unsafe {
            self.0.used.set(self.0.used() - RustAllocator::usable_size(block));
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        // SAFETY: the caller got it from this allocator.
        unsafe {
            let before = RustAllocator::usable_size(block);
            match size <= before || self.0.may_grow(size - before) {
                true => self.note(RustAllocator.realloc(block, size), before),
                false => null_mut(),
            }
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller got it from this allocator.
        unsafe { RustAllocator::usable_size(block) }
    }
}

/// Otherwise the limit counts from wherever the thread happened to be when it made the interpreter.
pub(super) fn measure_stack_from_here(ctx: &Ctx<'_>) {
    // SAFETY: the context is alive, and this only notes an address in its runtime.
    unsafe { qjs::JS_UpdateStackTop(qjs::JS_GetRuntime(ctx.as_raw().as_ptr())) }
}

/// A copy of a buffer's bytes, which are none once it has been detached.
pub(super) fn copy_of(buffer: &ArrayBuffer<'_>) -> Vec<u8> {
    // SAFETY: no script runs while they are borrowed.
    unsafe { buffer.as_bytes() }.unwrap_or_default().to_vec()
}

pub(super) fn holds(buffer: &ArrayBuffer<'_>, bytes: &[u8]) -> bool {
    // SAFETY: no script runs while they are borrowed.
    unsafe { buffer.as_bytes() }.unwrap_or_default() == bytes
}
