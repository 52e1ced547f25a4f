//! The handshake's benchmark. Sections: `handshake`, `threads`, `interpolation`, `primes` and `channel`.

mod bare;
mod handshake;
mod interpolation;
mod primes;

use veriset_bignum::{Int, safe_prime_pair};
use veriset_handshake::{Authority, Credential, Suite};

/// The numbers of groups in the paper's Figure 4.
const GROUPS: [usize; 6] = [5, 10, 25, 50, 100, 250];

fn main() {
    let factory = std::sync::LazyLock::new(|| Factory::new(Suite::LEVEL_128));
    if harness::selected("handshake") {
        on_threads(1, || handshake::figure_4(&factory));
        on_threads(1, || handshake::figure_4(&Factory::new(Suite::INSECURE_80)));
    }
    if harness::selected("threads") {
        handshake::threads(&factory);
    }
    if harness::selected("interpolation") {
        on_threads(1, interpolation::run);
    }
    if harness::selected("primes") {
        on_threads(1, primes::run);
    }
    if harness::selected("channel") {
        on_threads(1, || handshake::channel(&factory));
    }
}

/// Makes any number of groups from one pair of safe primes. Each still has its own id, index, hash and Montgomery
/// context, so a handshake does the same work as with distinct moduli.
struct Factory {
    suite: Suite,
    primes: [Int; 2],
}

impl Factory {
    fn new(suite: Suite) -> Self {
        Self { suite, primes: safe_prime_pair(suite.modulus_bits(), &|_| true).unwrap().into() }
    }

    fn group(&self) -> Authority {
        let [p, q] = self.primes.each_ref().map(|prime| prime.to_be_bytes(self.suite.modulus_bits() / 16).unwrap());
        Authority::insecure_from_primes(self.suite, "group", &p, &q).unwrap()
    }

    /// The credentials of Alice and of Bob in `count` new groups.
    fn credentials(&self, count: usize) -> [Vec<Credential>; 2] {
        let groups: Vec<_> = (0..count).map(|_| self.group()).collect();
        ["alice", "bob"].map(|name| groups.iter().map(|group| group.invite(&name.parse().unwrap()).unwrap()).collect())
    }

    fn modulus(&self) -> Int {
        self.primes[0].mul(&self.primes[1])
    }
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

fn random<const N: usize>() -> [u8; N] {
    Int::random(8 * N).to_be_bytes(N).unwrap()[..].try_into().unwrap()
}

/// A row of a label and one cell for each column.
fn row(label: &str, cells: impl IntoIterator<Item = String>) {
    harness::row(&[&label, &cells.into_iter().collect::<Vec<_>>().join(" | ")]);
}

fn table(title: &str, corner: &str, columns: &[usize]) {
    let columns: Vec<_> = columns.iter().map(ToString::to_string).collect();
    harness::table(title, &[corner].into_iter().chain(columns.iter().map(String::as_str)).collect::<Vec<_>>());
}
