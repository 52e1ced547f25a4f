//! A limit on each allocation. libFuzzer's own `-malloc_limit_mb` works only under a sanitizer, and its
//! `-rss_limit_mb` misses memory that a false length reserves and never touches.
//!
//! A larger allocation fails, as on a small machine. That aborts the run, unless the product was ready for it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LIMIT: AtomicUsize = AtomicUsize::new(32 << 20);

/// For a target whose formats have a documented limit above the usual one.
pub fn allow(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
}

struct Limited;

#[global_allocator]
static ALLOCATOR: Limited = Limited;

fn within_limit(size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if size <= LIMIT.load(Relaxed) { allocate() } else { null_mut() }
}

// SAFETY: every call either fails or is the system allocator's, with the caller's own arguments.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        within_limit(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        within_limit(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        within_limit(size, || unsafe { System.realloc(pointer, layout, size) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}
