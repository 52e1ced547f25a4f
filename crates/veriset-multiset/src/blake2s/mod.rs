//! BLAKE2s (RFC 7693), of one message or of one message in each SIMD lane.

mod lanes;
mod scalar;

pub(crate) use scalar::Blake2s;

use crate::backend::{Backend, Vector, Visitor};

impl Blake2s {
    /// Does [`hash`](Self::hash) for each message. Panics unless there is one hash for each.
    pub(crate) fn hash_all(&self, backend: Backend, messages: &[&[u8]], hashes: &mut [[u8; 32]]) {
        struct Job<'a>(&'a Blake2s, &'a [&'a [u8]], &'a mut [[u8; 32]]);

        impl Visitor for Job<'_> {
            type Output = ();

            fn portable(self) {
                self.1.iter().zip(self.2).for_each(|(message, hash)| *hash = self.0.hash(message));
            }

            fn vector<V: Vector>(self) {
                lanes::hash_all::<V::Plain>(self.0, self.1, self.2);
            }
        }

        assert_eq!(messages.len(), hashes.len());
        backend.visit(Job(self, messages, hashes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(lengths: impl IntoIterator<Item = usize>) {
        let bytes = |(i, length)| (0..length).map(|j| (i * 131 + j * 7 + j / 256 + 1) as u8).collect();
        let messages: Vec<Vec<u8>> = lengths.into_iter().enumerate().map(bytes).collect();
        let messages: Vec<&[u8]> = messages.iter().map(Vec::as_slice).collect();
        for (ours, key) in [(Blake2s::unkeyed(), &[][..]), (&Blake2s::keyed(&[7; 32], 32), &[7; 32])] {
            let theirs = |message: &&[u8]| *blake2s_simd::Params::new().key(key).hash(message).as_array();
            let expected: Vec<_> = messages.iter().map(theirs).collect();
            for backend in Backend::available() {
                let mut hashes = vec![[0; 32]; messages.len()];
                ours.hash_all(backend, &messages, &mut hashes);
                assert!(hashes == expected, "{backend}, key of {} bytes", key.len());
            }
        }
    }

    #[test]
    fn equal_lengths_match_another_library() {
        (0..=200).for_each(|length| check([length; 17]));
        (0..=70).for_each(|count| check(vec![32; count]));
    }

    #[test]
    fn mixed_lengths_match_another_library() {
        check((0..2500).map(|i| i * 37 % 521));
        check((0..100).map(|i| i * 997 % 9001));
        check((0..40).map(|i| if i % 13 == 0 { 100_000 + i } else { i }));
    }
}
