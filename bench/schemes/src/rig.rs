//! An author and a server, timed apart.

use std::ops::{AddAssign, Range};
use std::time::SystemTime;

use harness::measure;
use veriset_dictionary::codec::Reader;
use veriset_dictionary::contents::Tally;
use veriset_dictionary::log::Log;
use veriset_dictionary::scheme::{Edit, Mode, Query, Repository};
use veriset_dictionary::schemes::{self, Care, Design, Rebuildable, Resumable};
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Fields, Head, SecretKey, Trust, VerifiedHead};

/// The paper's keys and values are 28-byte hashes.
pub type Bytes = [u8; 28];
pub type Change = (Bytes, Option<Bytes>);

/// The paper's kilobyte.
pub const KB: f64 = 1024.0;
/// At the paper's prices, one second of CPU time costs as much as sending this many kilobytes.
pub const EQUILIBRIUM: f64 = 190.0;

pub fn key(number: u64) -> Bytes {
    *blake3::hash(&number.to_le_bytes()).as_bytes().first_chunk().expect("a hash is longer")
}

pub fn additions(numbers: Range<u64>) -> Vec<Change> {
    numbers.map(|number| (key(number), Some(key(!number)))).collect()
}

/// The steady state's version `round`, in a dictionary that began with the keys below `keys`.
pub fn turnover(keys: u64, round: u64) -> Vec<Change> {
    vec![(key(keys + round), Some(key(round))), (key(round), None)]
}

/// Sums over some versions. Times are CPU seconds.
#[derive(Clone, Copy, Default)]
pub struct Updates {
    pub count: f64,
    pub author: f64,
    pub server: f64,
    /// What the two take without signatures, hash chains, primes, exponentiations and the content digest.
    pub author_plain: f64,
    pub server_plain: f64,
    /// The update messages, and the signed heads that go with them.
    pub bytes: f64,
    pub head_bytes: f64,
}

/// Sums over some lookups.
#[derive(Clone, Copy, Default)]
pub struct Lookups {
    pub count: f64,
    pub server: f64,
    pub client: f64,
    /// The client's time to check a signed head.
    pub head: f64,
    pub bytes: f64,
}

/// An author that signs only on request.
pub struct Drafter {
    pub author: Box<dyn Resumable>,
    pub trust: Trust,
    key: SecretKey,
    next: Fields,
    log: Log,
}

pub struct Rig {
    drafter: Drafter,
    pub repository: Box<dyn Rebuildable>,
    pub heads: Vec<VerifiedHead>,
    /// A second author and a second server, which skip the cryptography.
    shadows: (Box<dyn Resumable>, Box<dyn Rebuildable>),
    pub care: Care,
}

impl Drafter {
    pub fn new(scheme: &str) -> Self {
        let (scheme, key) = (schemes::parse(scheme).unwrap(), SecretKey::from_seed(&[1; 32]));
        let trust = Trust::generate("bench", key.public()).unwrap();
        let author = schemes::author(&scheme, trust.name(), &key).unwrap();
        Self {
            author,
            next: Fields::first(&trust, scheme, Vec::new(), SystemTime::now()),
            trust,
            key,
            log: Log::default(),
        }
    }

    pub fn repository(&self) -> Box<dyn Rebuildable> {
        schemes::repository(&self.next.scheme, self.trust.name()).unwrap()
    }

    /// The next head. The first call makes version 0, and takes no changes.
    pub fn draft(&mut self, changes: &[Change]) -> Head {
        let mut edits: Vec<Edit<'_>> =
            changes.iter().map(|(key, value)| (&key[..], value.as_ref().map(|value| &value[..]))).collect();
        edits.sort_unstable();
        let (next, mut tally) = (&mut self.next, Tally::default());
        next.root = self
            .author
            .apply(next.version, &mut &edits[..], Mode::Merge, &mut |key, old, new| tally.record(key, old, new))
            .unwrap();
        next.contents = tally.apply_to(&next.contents).unwrap();
        let head = Head::new(next).unwrap();
        self.log.push(head.hash());
        *next = head.successor(&self.log, SystemTime::now());
        head
    }
}

impl Rig {
    pub fn new(scheme: &str) -> Self {
        let drafter = Drafter::new(scheme);
        let shadows =
            (schemes::author(&drafter.next.scheme, drafter.trust.name(), &drafter.key).unwrap(), drafter.repository());
        let mut rig = Self { repository: drafter.repository(), drafter, heads: Vec::new(), shadows, care: Care::Full };
        rig.publish(&[]);
        rig
    }

    pub fn publish(&mut self, changes: &[Change]) -> Updates {
        let drafter = &mut self.drafter;
        let ((signed, update), author) = measure(|| {
            let head = drafter.draft(changes);
            let update = drafter.author.seal(&head, &drafter.key).unwrap();
            (SignedHead::sign(head, None, &drafter.key, None).unwrap().encode(), update)
        });
        let (head, server) = measure(|| {
            let head = VerifiedHead::new(SignedHead::decode(&signed).unwrap(), &drafter.trust).unwrap();
            self.repository.take(&head, &update, self.care, &mut |_, _, _| ()).unwrap();
            head
        });
        let (_, author_plain) = measure(|| self.shadows.0.replay(&head, &update).unwrap());
        let (_, server_plain) =
            measure(|| self.shadows.1.take(&head, &update, Care::Unchecked, &mut |_, _, _| ()).unwrap());
        self.heads.push(head);
        Updates {
            count: 1.0,
            author: author.cpu,
            server: server.cpu,
            author_plain: author_plain.cpu,
            server_plain: server_plain.cpu,
            bytes: update.len() as f64,
            head_bytes: signed.len() as f64,
        }
    }

    /// Publishes at least `least` versions and, with speculation, stops just after the oldest generation is written.
    pub fn whole_epochs(&mut self, least: u64, mut changes: impl FnMut() -> Vec<Change>) -> Updates {
        let mut sum = Updates::default();
        loop {
            let before = oldest_epoch(&self.heads[self.heads.len() - 1]);
            sum += self.publish(&changes());
            if sum.count >= least as f64
                && (before.is_none() || before != oldest_epoch(&self.heads[self.heads.len() - 1]))
            {
                return sum;
            }
        }
    }

    /// Proves and verifies each key at its version.
    pub fn look_up(&self, questions: &[(u64, Bytes)]) -> Lookups {
        let prove = |(version, key): &(u64, Bytes)| self.repository.prove(*version, &Query::Keys(&[key])).unwrap();
        let (proofs, server) = measure(|| questions.iter().map(prove).collect::<Vec<_>>());
        let verify = |((version, key), proof): (&(u64, Bytes), &Vec<u8>)| {
            self.heads[*version as usize].lookup(&[key], proof).unwrap().len()
        };
        let (_, client) = measure(|| questions.iter().zip(&proofs).map(verify).sum::<usize>());
        let signed = self.heads[self.heads.len() - 1].anchor().encode();
        let check = |_| VerifiedHead::new(SignedHead::decode(&signed).unwrap(), &self.drafter.trust).is_ok();
        let (_, head) = measure(|| (0..100).all(check));
        let (count, bytes) = (questions.len() as f64, proofs.iter().map(Vec::len).sum::<usize>() as f64);
        Lookups { count, server: server.cpu, client: client.cpu, head: head.cpu / 100.0 * count, bytes }
    }
}

/// The oldest generation's epoch, if there is more than one generation.
pub fn oldest_epoch(head: &Head) -> Option<u64> {
    let generations = Design::of(&head.fields().scheme)?.generations();
    let mut root = Reader::new(&head.fields().root);
    (0..generations).filter(|_| generations > 1).fold(None, |_, _| root.number().ok())
}

/// Makes proofs without keeping or verifying them.
pub fn prove_all(repository: &dyn Repository, questions: &[(u64, Bytes)]) -> Lookups {
    let prove = |(version, key): &(u64, Bytes)| repository.prove(*version, &Query::Keys(&[key])).unwrap().len();
    let (bytes, server) = measure(|| questions.iter().map(prove).sum::<usize>());
    Lookups { count: questions.len() as f64, server: server.cpu, bytes: bytes as f64, ..Lookups::default() }
}

impl Updates {
    /// The mean, as if of one version.
    pub fn mean(self) -> Self {
        let Self { count, author, server, author_plain, server_plain, bytes, head_bytes } = self;
        let [author, server, author_plain, server_plain, bytes, head_bytes] =
            [author, server, author_plain, server_plain, bytes, head_bytes].map(|sum| sum / count);
        Self { count: 1.0, author, server, author_plain, server_plain, bytes, head_bytes }
    }

    /// The mean size of a message with its head.
    pub fn kilobytes(&self) -> f64 {
        (self.bytes + self.head_bytes) / KB / self.count
    }

    pub fn bandwidth_ratio(&self) -> f64 {
        self.kilobytes() * self.count / (self.author + self.server)
    }

    /// The mean cost at the paper's prices, in kilobytes' worth.
    pub fn cost(&self) -> f64 {
        self.kilobytes() + EQUILIBRIUM * (self.author + self.server) / self.count
    }
}

impl Lookups {
    pub fn kilobytes(&self) -> f64 {
        self.bytes / KB / self.count
    }

    pub fn rate(&self) -> f64 {
        self.count / self.server
    }

    pub fn bandwidth_ratio(&self) -> f64 {
        self.kilobytes() * self.rate()
    }

    pub fn cost(&self) -> f64 {
        self.kilobytes() + EQUILIBRIUM / self.rate()
    }
}

impl AddAssign for Updates {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.author += other.author;
        self.server += other.server;
        self.author_plain += other.author_plain;
        self.server_plain += other.server_plain;
        self.bytes += other.bytes;
        self.head_bytes += other.head_bytes;
    }
}

impl AddAssign for Lookups {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.server += other.server;
        self.client += other.client;
        self.head += other.head;
        self.bytes += other.bytes;
    }
}

/// The lookups per update from which a scheme is cheaper than the `baseline`, at the paper's prices.
pub fn break_even(own: &(Updates, Lookups), baseline: &(Updates, Lookups)) -> String {
    match baseline.1.cost() - own.1.cost() {
        saved if saved > 0.0 => crate::figure((own.0.cost() - baseline.0.cost()) / saved).to_string(),
        _ => "-".into(),
    }
}
