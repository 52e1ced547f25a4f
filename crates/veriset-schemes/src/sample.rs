//! Runs one scheme in memory for a moment, in a steady state: keys come and go, and their number stays.

use std::ops::Range;
use std::time::{Duration, Instant};

use veriset_dictionary::codec::Reader;
use veriset_dictionary::memory::Dictionary;
use veriset_dictionary::scheme::{Edit, Mode, Query, Scheme};
use veriset_dictionary::schemes::{Design, Signing};
use veriset_dictionary::{Error, Result, SecretKey, Trust};

use crate::workload::Workload;

/// What a version takes, on average.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Update {
    /// The CPU time of the author and the server together.
    pub seconds: f64,
    /// What the author sends.
    pub bytes: f64,
    /// The bytes that the server keeps.
    pub stored: f64,
}

/// What a proof for one key takes, on average, without the head.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Lookup {
    /// The server's CPU time.
    pub seconds: f64,
    /// What the server sends.
    pub bytes: f64,
}

pub(crate) struct Sample {
    /// A version without changes: just the head.
    pub(crate) idle: Update,
    pub(crate) update: Update,
    pub(crate) newest: Lookup,
    pub(crate) earlier: Lookup,
}

/// One dictionary, which grows from sample to sample.
pub(crate) struct Sampler {
    dictionary: Dictionary,
    design: Option<Design>,
    workload: Workload,
    /// The numbers of the keys that are present.
    present: Range<u64>,
    changed: u64,
}

/// How long to go on making proofs of one kind.
const LOOKUP_TIME: Duration = Duration::from_millis(15);

impl Sampler {
    pub(crate) fn new(scheme: &Scheme, workload: Workload) -> Result<Self> {
        let key = SecretKey::generate()?;
        let trust = Trust::generate("advise", key.public())?;
        let dictionary = Dictionary::new(scheme.clone(), key, trust)?;
        Ok(Self { dictionary, design: Design::of(scheme), workload, present: 0..0, changed: 0 })
    }

    /// Grows the dictionary to `keys`, and measures it at that size.
    pub(crate) fn sample(&mut self, keys: u64, changes: u64) -> Result<Sample> {
        let end = self.present.start + keys;
        let added = (self.present.end..end).map(|number| (number, true)).collect();
        self.present.end = self.present.end.max(end);
        self.publish(added)?;
        let idle = self.versions(0, 8)?;
        let first = self.dictionary.heads().len() as u64;
        let update = self.versions(changes, self.least_versions(changes))?;
        let last = self.dictionary.heads().len() as u64 - 1;
        Ok(Sample { idle, update, newest: self.lookups(last..last + 1)?, earlier: self.lookups(first..last)? })
    }

    /// Enough to average over whatever recurs.
    fn least_versions(&self, changes: u64) -> u64 {
        match self.design {
            Some(Design::Signed { signing: Signing::Lightweight, generations: 1 }) => 66,
            Some(Design::Signed { .. } | Design::Accumulated(_)) => 4,
            _ => (256 / changes).clamp(4, 64),
        }
    }

    /// Publishes at least so many versions and, with speculation, goes on until the oldest generation is rewritten.
    fn versions(&mut self, changes: u64, least: u64) -> Result<Update> {
        let (mut count, mut seconds, mut bytes) = (0, 0.0, 0);
        let before = self.dictionary.repository.memory();
        loop {
            let (mut edits, epoch) = (Vec::new(), self.oldest_epoch()?);
            for _ in 0..changes {
                self.changed += 1;
                if self.changed % 2 == 1 {
                    edits.push((self.present.end, true));
                    self.present.end += 1;
                } else {
                    edits.push((self.present.start, false));
                    self.present.start += 1;
                }
            }
            let (taken, sent) = self.publish(edits)?;
            (count, seconds, bytes) = (count + 1, seconds + taken, bytes + sent);
            if count >= least && (changes == 0 || epoch.is_none() || epoch != self.oldest_epoch()?) {
                let (count, stored) = (count as f64, self.dictionary.repository.memory().saturating_sub(before));
                let head = self.dictionary.heads().last().map_or(0, |head| head.anchor().encode().len()) as f64;
                return Ok(Update {
                    seconds: seconds / count,
                    bytes: bytes as f64 / count + head,
                    stored: stored as f64 / count + head,
                });
            }
        }
    }

    /// Adds or removes keys by number. Returns the seconds that took and the length of the update.
    fn publish(&mut self, numbers: Vec<(u64, bool)>) -> Result<(f64, usize)> {
        let mut keys: Vec<_> = numbers.into_iter().map(|(number, added)| (self.key(number), added)).collect();
        keys.sort_unstable();
        let value = vec![b'v'; self.workload.value_bytes];
        let edits: Vec<Edit<'_>> = keys.iter().map(|(key, added)| (&key[..], added.then_some(&value[..]))).collect();
        let start = Instant::now();
        let (head, update) = self.dictionary.author_next(&edits, Mode::Merge)?;
        self.dictionary.repository.accept(&head, &update)?;
        Ok((start.elapsed().as_secs_f64(), update.len()))
    }

    fn lookups(&self, versions: Range<u64>) -> Result<Lookup> {
        let (mut count, mut bytes, mut taken) = (0, 0, Duration::ZERO);
        while count < 8 || (count < 2000 && taken < LOOKUP_TIME) {
            // Two large primes scatter the questions over the versions and the keys.
            let pick = |range: &Range<u64>, prime: u64| range.start + count * prime % (range.end - range.start);
            let (version, key) = (pick(&versions, 1_000_003), self.key(pick(&self.present, 1_000_033)));
            let start = Instant::now();
            let proof = self.dictionary.repository.prove(version, &Query::Keys(&[&key]))?;
            taken += start.elapsed();
            if count == 0 {
                self.dictionary.heads()[version as usize].lookup(&[&key], &proof)?;
            }
            (count, bytes) = (count + 1, bytes + proof.len());
        }
        Ok(Lookup { seconds: taken.as_secs_f64() / count as f64, bytes: bytes as f64 / count as f64 })
    }

    /// A tuple scheme's root begins with its generations' epochs.
    fn oldest_epoch(&self) -> Result<Option<u64>, Error> {
        let generations = self.design.map(Design::generations).filter(|&generations| generations > 1);
        let mut root = Reader::new(self.dictionary.heads().last().map_or(&[], |head| &head.fields().root));
        Ok((0..generations.unwrap_or(0)).try_fold(None, |_, _| root.number().map(Some))?)
    }

    fn key(&self, number: u64) -> Vec<u8> {
        let mut key = vec![0; self.workload.key_bytes];
        blake3::Hasher::new().update(&number.to_le_bytes()).finalize_xof().fill(&mut key);
        key
    }
}
