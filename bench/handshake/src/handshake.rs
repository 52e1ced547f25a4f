//! Whole handshakes: the paper's Figure 4, the targets, two threads, and the channel.

use std::hint::black_box;

use harness::{Cost, measure, verdict};
use veriset_bignum::{Int, Modulus};
use veriset_handshake::{Confirmed, Credential, Member, Suite, codec};

use crate::{Factory, GROUPS, bare, on_threads, random, row, table};

/// The machine's speed drifts, so all the measurements of a table take turns this many times.
const ROUNDS: usize = 15;

/// The stages whose cost is taken: building the member, its first message, and all that follows.
type Stages = [f64; 3];

/// CPU seconds for one side.
#[derive(Clone, Copy)]
struct Costs {
    /// The initiator's and the responder's.
    total: [Stages; 2],
    ihme: Stages,
    exponentiations: Stages,
    /// m bare exponentiations.
    bare: f64,
}

pub fn figure_4(factory: &Factory) {
    let (suite, credentials) = (factory.suite, factory.credentials(GROUPS[5]));
    let once = |m| Costs {
        total: handshake(&credentials, m, |cost| cost.cpu).0,
        ihme: ihme(suite, m),
        exponentiations: exponentiations(factory, m),
        bare: bare::exponentiations(&factory.modulus(), 2 * usize::from(suite.level()), m),
    };
    let least = |a: Costs, b: Costs| Costs {
        total: [0, 1].map(|side| min(a.total[side], b.total[side])),
        ihme: min(a.ihme, b.ihme),
        exponentiations: min(a.exponentiations, b.exponentiations),
        bare: a.bare.min(b.bare),
    };
    let round = |_| GROUPS.map(|m| (0..(60 / m).max(1)).map(|_| once(m)).reduce(least).unwrap());
    let costs = (0..ROUNDS).map(round).reduce(|a, b| std::array::from_fn(|i| least(a[i], b[i]))).unwrap();
    let from = |stage: usize, stages: Stages| stages[stage..].iter().sum::<f64>();
    let total = |stage: usize, costs: &Costs| from(stage, costs.total[0]).max(from(stage, costs.total[1]));

    let titles = ["no precomputation", "inverse Vandermonde matrix precomputed", "first message precomputed"];
    for (stage, title) in titles.into_iter().enumerate() {
        table(&format!("Figure 4 at ({suite}, {}): {title}", suite.modulus_bits()), "m", &GROUPS);
        let part = |costs: &Costs, stages| {
            format!("{:.2} ({:.1}%)", 1e3 * from(stage, stages), 100.0 * from(stage, stages) / total(stage, costs))
        };
        row("total (ms)", costs.iter().map(|costs| format!("{:.2}", 1e3 * total(stage, costs))));
        row("expos (ms)", costs.iter().map(|costs| part(costs, costs.exponentiations)));
        row("IHME (ms)", costs.iter().map(|costs| part(costs, costs.ihme)));
    }
    if suite != Suite::LEVEL_128 {
        return;
    }

    harness::table("Targets at (128, 3072)", &["Figure", "m", "Measured", "Target", ""]);
    for (column, limit) in [(4, 5.0), (5, 12.0)] {
        let share = 100.0 * from(0, costs[column].ihme) / total(0, &costs[column]);
        let (measured, target) = (format!("{share:.1}%"), format!("at most {limit}%"));
        harness::row(&[&"IHME's share", &GROUPS[column], &measured, &target, &verdict(share <= limit)]);
    }
    for (name, stage, count) in
        [("one side / 2m bare exponentiations", 0, 2.0), ("after precomputation / m bare", 2, 1.0)]
    {
        for (m, costs) in GROUPS.iter().zip(&costs) {
            let ratio = total(stage, costs) / (count * costs.bare);
            harness::row(&[&name, m, &format!("{ratio:.2}x"), &"at most 1.2x", &verdict(ratio <= 1.2)]);
        }
    }
    table("One bare exponentiation (µs)", "m", &GROUPS);
    row("time", GROUPS.iter().zip(&costs).map(|(m, costs)| format!("{:.0}", 1e6 * costs.bare / *m as f64)));
}

pub fn threads(factory: &Factory) {
    let credentials = factory.credentials(GROUPS[5]);
    let columns = ["m", "One thread (ms)", "Two (ms)", "Speed-up", "Speed-up of bare exponentiations", "Target", ""];
    harness::table("One side on two threads, wall clock, no precomputation", &columns);
    let mut least = GROUPS.map(|_| ([[[f64::INFINITY; 3]; 2]; 2], [f64::INFINITY; 2]));
    for _ in 0..ROUNDS {
        for (m, (sides, bare)) in GROUPS.into_iter().zip(&mut least) {
            let half = || bare::exponentiations(&factory.modulus(), 256, m.min(25));
            for (threads, (sides, bare)) in (1..).zip(sides.iter_mut().zip(bare)) {
                on_threads(threads, || {
                    for _ in 0..(60 / m).max(1) {
                        let new = handshake(&credentials, m, |cost| cost.wall).0;
                        *sides = [0, 1].map(|side| min(sides[side], new[side]));
                    }
                    *bare = bare.min(harness::best_of(2, || rayon::join(half, half)).wall);
                });
            }
        }
    }
    for (m, (sides, bare)) in GROUPS.into_iter().zip(least) {
        let [one, two] = sides.map(|sides| sides.iter().map(|stages| stages.iter().sum()).fold(0.0, f64::max));
        let [ms_one, ms_two] = [one, two].map(|seconds| format!("{:.2}", 1e3 * seconds));
        let [ratio, ceiling] = [one / two, bare[0] / bare[1]].map(|ratio| format!("{ratio:.2}x"));
        harness::row(&[&m, &ms_one, &ms_two, &ratio, &ceiling, &"1.7x", &verdict(one / two >= 1.7)]);
    }
}

pub fn channel(factory: &Factory) {
    let [mut alice, mut bob] = handshake(&factory.credentials(1), 1, |cost| cost.cpu).1;
    let (data, mut wire, mut received, mut seconds) = (vec![7; 4 * 65_519], Vec::new(), Vec::new(), [0.0; 2]);
    for _ in 0..1000 {
        wire.clear();
        received.clear();
        seconds[0] += measure(|| alice.sender.seal(&data, &mut wire).unwrap()).1.cpu;
        seconds[1] += measure(|| bob.receiver.open(&wire, &mut received).unwrap()).1.cpu;
        assert!(received == data);
    }
    let [seal, open] = seconds.map(|seconds| format!("{:.2}", data.len() as f64 / 1e6 / seconds));
    harness::table("The channel, one core", &["Encrypting (GB/s)", "Decrypting (GB/s)"]);
    harness::row(&[&seal, &open]);
}

/// A whole handshake, confirmation included, between two members of the same `m` groups.
fn handshake(credentials: &[Vec<Credential>; 2], m: usize, clock: fn(Cost) -> f64) -> ([Stages; 2], [Confirmed; 2]) {
    let [(alice, build_a), (bob, build_b)] =
        credentials.each_ref().map(|all| measure(|| Member::new(&all[..m], &[], m).unwrap()));
    let [(alice, prepare_a), (bob, prepare_b)] = [&alice, &bob].map(|member| measure(|| member.prepare()));
    let ((alice, first), a1) = measure(|| alice.initiate(b""));
    let ((bob, second), b1) = measure(|| bob.respond(b"", &first).unwrap());
    let ((alice, third), a2) = measure(|| alice.reply(&second).unwrap());
    let ((bob, confirmation), b2) = measure(|| bob.finish(&third).unwrap());
    let (alice, a3) = measure(|| alice.finish(&confirmation).unwrap());
    let results = [alice.unwrap(), bob.unwrap()];
    assert!(results.iter().all(|result| result.peer.groups().len() == m));
    let initiator = [clock(build_a), clock(prepare_a), clock(a1) + clock(a2) + clock(a3)];
    ([initiator, [clock(build_b), clock(prepare_b), clock(b1) + clock(b2)]], results)
}

/// Every call that one side makes to the encoding, with the changes of base and the reading and writing of bytes.
fn ihme(suite: Suite, m: usize) -> Stages {
    let [indices, tags] = [(); 2].map(|()| (0..m).map(|_| random()).collect::<Vec<_>>());
    let numbers: Vec<_> = (0..m).map(|_| Int::random(suite.folds() * usize::from(suite.level()))).collect();
    let (mut first, mut second) = (Vec::new(), Vec::new());
    let (codec, build) = measure(|| codec(suite, &indices).unwrap());
    let prepare = measure(|| codec.encode_numbers(&numbers, &mut first)).1;
    let ((decoded, matches), rest) = measure(|| {
        codec.encode_tags(&tags, &mut second);
        (codec.decode_numbers(&first), codec.match_tags(&second, &tags))
    });
    assert!(decoded == numbers && matches.into_iter().all(bool::from));
    [build.cpu, prepare.cpu, rest.cpu]
}

/// The exponentiations that one side does: m with base 2, then m with any base.
fn exponentiations(factory: &Factory, m: usize) -> Stages {
    let (n, t) = (Modulus::new(&factory.modulus()).unwrap(), Int::random(2 * usize::from(factory.suite.level())));
    let base = n.pow_of_two(&t);
    let fixed = measure(|| (0..m).for_each(|_| drop(black_box(n.pow_of_two(&t))))).1;
    [0.0, fixed.cpu, measure(|| (0..m).for_each(|_| drop(black_box(n.pow(&base, &t))))).1.cpu]
}

fn min(a: Stages, b: Stages) -> Stages {
    [0, 1, 2].map(|stage| a[stage].min(b[stage]))
}
