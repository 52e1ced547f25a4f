//! The back end and the blinding of a hash, and buffers that leave no secret behind.

use std::mem::MaybeUninit;

use super::blinding::Blinding;
use crate::backend::Backend;

/// How a hash is computed, which never changes its digests.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub(super) backend: Backend,
    pub(super) blinding: Blinding,
}

/// Empties a buffer and overwrites all its memory.
pub(super) fn wipe<T>(buffer: &mut Vec<T>) {
    buffer.clear();
    buffer.spare_capacity_mut().fill_with(MaybeUninit::zeroed);
    zeroize::optimization_barrier(buffer.spare_capacity_mut());
}

/// Makes room for `count` more, leaving no secret behind in memory that is given up.
pub(super) fn reserve<T: Copy>(buffer: &mut Vec<T>, count: usize, blinding: Blinding) {
    if buffer.capacity() - buffer.len() < count {
        let mut larger = Vec::with_capacity(buffer.len() + count);
        larger.extend_from_slice(buffer);
        if blinding == Blinding::On {
            wipe(buffer);
        }
        *buffer = larger;
    }
}
