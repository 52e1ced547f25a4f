//! The keyed hashes of elements are not left in freed memory. This is a program of its own, for its allocator.
#![cfg(feature = "full")]
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

use veriset_multiset::{Gls254, Key, MultisetHash, hash_elements};

thread_local! {
    /// What to look for in the blocks that this thread frees, until it is found.
    static WANTED: Cell<Option<[u8; 32]>> = const { Cell::new(None) };
}

struct Searching;

#[global_allocator]
static ALLOCATOR: Searching = Searching;

// SAFETY: every block comes from the system's allocator, and goes back to it.
unsafe impl GlobalAlloc for Searching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(wanted) = WANTED.get() {
            // SAFETY: the block is still ours, has this size, and was filled when it was handed out.
            let bytes = unsafe { std::slice::from_raw_parts(block, layout.size()) };
            if bytes.windows(32).any(|window| window == wanted) {
                WANTED.set(None);
            }
        }
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

fn leaves(wanted: [u8; 32], work: impl FnOnce()) -> bool {
    WANTED.set(Some(wanted));
    work();
    WANTED.take().is_none()
}

#[test]
fn a_keyed_digest_wipes_the_hashes_of_its_elements() {
    let key = Key::from_bytes(&[9; 32]);
    let mut hash = [0; 32];
    hash_elements(Some(&key), &["secret"], std::slice::from_mut(&mut hash));
    assert!(leaves(hash, || drop(black_box(hash.to_vec()))), "the search finds what is not wiped");
    for count in [1, 100, 1500] {
        assert!(!leaves(hash, || Gls254::with_key(Some(&key)).insert_all(vec!["secret"; count])), "{count}");
    }
}
