//! The fuzzer's bytes, read as choices and as edits to an honest message.

use std::sync::LazyLock;

use veriset_dictionary::codec::put_number;

/// Past its end it gives zeros, and zeros mean no edits.
pub struct Input<'a>(&'a [u8]);

/// Whether `VERISET_FUZZ_SHOW` asks to see what an input stands for.
pub fn showing() -> bool {
    static SHOWING: LazyLock<bool> = LazyLock::new(|| std::env::var_os("VERISET_FUZZ_SHOW").is_some());
    *SHOWING
}

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        std::array::from_fn(|_| self.byte())
    }

    pub fn flag(&mut self) -> bool {
        self.byte() & 1 == 1
    }

    pub fn below(&mut self, count: usize) -> usize {
        usize::from(self.byte()) % count
    }

    pub fn pick<'t, T>(&mut self, items: &'t [T]) -> &'t T {
        &items[self.below(items.len())]
    }

    /// Some of at most 16 `items`, in order. Zeros choose the first alone.
    pub fn subset<T: Copy>(&mut self, items: &[T]) -> Vec<T> {
        let mask = u16::from_le_bytes(self.array()) ^ 1;
        items.iter().enumerate().filter(|(index, _)| mask >> index & 1 == 1).map(|(_, item)| *item).collect()
    }

    /// Fewer than `limit` bytes, behind their length.
    pub fn bytes(&mut self, limit: usize) -> &'a [u8] {
        let length = self.below(limit).min(self.0.len());
        self.0.split_off(..length).unwrap()
    }

    pub fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.rest()).ok()
    }

    /// `honest` after up to seven edits, which may copy from `donor`, another honest message.
    ///
    /// A corpus of edits stays useful although salts, nonces and times differ in every process.
    pub fn edit(&mut self, honest: &[u8], donor: &[u8]) -> Vec<u8> {
        let mut bytes = honest.to_vec();
        for _ in 0..self.below(8) {
            let kind = self.byte();
            // Half of the edits count from the end, where the short fields after a long one lie.
            let place = |input: &mut Self, length: usize| {
                let offset = usize::from(u16::from_le_bytes(input.array())) % (length + 1);
                if kind < 0x80 { offset } else { length - offset }
            };
            let at = place(self, bytes.len());
            let copied = |from: usize, length: u8| donor.iter().copied().skip(from).take(length.into()).collect();
            let same_length = |new: Vec<u8>| (new.len(), new);
            let (removed, new) = match kind % 11 {
                0 => (1, vec![self.byte()]),
                1 => (1, vec![bytes.get(at).unwrap_or(&0).wrapping_add(self.byte() % 8).wrapping_sub(4)]),
                2 => same_length(self.bytes(32).to_vec()),
                3 => (0, self.bytes(64).to_vec()),
                4 => (self.byte().into(), Vec::new()),
                5 => same_length(vec![*self.pick(&[0, 0xff, 0x80, 0x7f]); self.byte().into()]),
                6 => same_length(copied(at, self.byte())),
                7 => same_length(copied(place(self, donor.len()), self.byte())),
                8 => (0, copied(place(self, donor.len()), self.byte())),
                9 => (bytes.len(), donor[place(self, donor.len())..].to_vec()),
                _ => {
                    let mut number = Vec::new();
                    put_number(&mut number, (u64::MAX >> self.below(64)).wrapping_add(self.below(2) as u64));
                    (1 + self.below(2), number)
                }
            };
            bytes.splice(at..bytes.len().min(at + removed), new);
        }
        if showing() && bytes != honest {
            eprintln!("honest {}\nedited {}", hex::encode(honest), hex::encode(&bytes));
        }
        bytes
    }

    /// As [`Input::edit`], for a message that is its own donor.
    pub fn damage(&mut self, honest: &[u8]) -> Vec<u8> {
        self.edit(honest, honest)
    }
}
