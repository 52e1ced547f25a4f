//! Looks for timing leaks in the manner of dudect: two classes of input in random order, compared by Welch's t-test.

use std::hint::black_box;
use std::time::Instant;

use harness::{row, table};
use veriset_bignum::{Int, Modulus};
use veriset_handshake::ihme::{self, F128, Field};
use veriset_handshake::{Credential, Member, MemberBuilder};

use crate::{Factory, random};

/// dudect calls a |t| above 10 a certain leak, and one below 4.5 no evidence of any.
const THRESHOLD: f64 = 4.5;

pub fn run(factory: &Factory) {
    table(
        "Timing of two classes",
        &["Operation", "Classes", "Samples", "Median (µs)", "Difference (µs)", "Largest t", ""],
    );
    let (chess, choir) = (factory.group(), factory.group());
    let [alice, bob, other] = [(&chess, "alice"), (&chess, "bob"), (&choir, "bob")]
        .map(|(group, name)| group.invite(&name.parse().unwrap()).unwrap().to_text());
    // Every sample gets a member of its own, so that where one happens to lie in memory averages out.
    let member = |credential: &str| Member::new(&[Credential::from_text(credential).unwrap()], &[], 1).unwrap();
    let nobody = || MemberBuilder::new("bob".parse().unwrap(), factory.suite).build(1).unwrap();
    let (_, first) = member(&alice).prepare().initiate(b"");
    let respond = |(bob, first): (veriset_handshake::FirstMessage, Vec<u8>)| bob.respond(b"", &first).unwrap();

    let either = |class| member(if class { &bob } else { &other });
    compare("responding", "member, non-member", 2000, |class| (either(class).prepare(), first.clone()), respond);
    let started = |class| {
        let (initiator, first) = either(class).prepare().initiate(b"");
        (initiator, member(&alice).prepare().respond(b"", &first).unwrap().1)
    };
    compare("replying", "member, non-member", 1500, started, |(initiator, second)| initiator.reply(&second).unwrap());
    let slot = |class: bool| [nobody(), member(&bob)][usize::from(class)].clone();
    compare("first message", "real slot, dummy", 2000, slot, |bob| bob.prepare());
    compare("responding", "real slot, dummy", 2000, |class| (slot(class).prepare(), first.clone()), respond);
    let probe = |class: bool| {
        let mut first = first.clone();
        first[71..].iter_mut().for_each(|byte| *byte *= u8::from(class));
        (member(&bob).prepare(), first)
    };
    compare("responding", "valid number, zero", 2000, probe, respond);
    let expires = std::time::SystemTime::now() + std::time::Duration::from_secs(3600);
    let lists = ["alice", "carol"].map(|name| [chess.revoke(None, &[name.parse().unwrap()], expires).unwrap()]);
    let revoking = |class: bool| {
        let bob = Member::new(&[Credential::from_text(&bob).unwrap()], &lists[usize::from(class)], 1).unwrap();
        (bob.prepare(), first.clone())
    };
    compare("responding", "peer revoked, not revoked", 2000, revoking, respond);

    let name = |class: bool| format!("{:016x}", u64::from_be_bytes(random()) * u64::from(class)).parse().unwrap();
    compare("issuing a credential", "random pseudonym, fixed", 2000, name, |name| chess.invite(&name).unwrap());

    let n = Modulus::new(&factory.modulus()).unwrap();
    let number = |bits, class: bool| Int::random(bits).mul(&Int::from(u64::from(class))).with_width(bits / 64).unwrap();
    let base = n.reduce(&number(3072, true));
    compare("2^t", "random t, zero", 2000, |class| number(256, class), |t| n.pow_of_two(&t));
    compare("x^t", "random t, zero", 2000, |class| number(256, class), |t| n.pow(&base, &t));
    compare("gcd(x, n) = 1", "random x, zero", 10_000, |class| n.reduce(&number(3072, class)), |x| n.is_unit(&x));
    let elements =
        |class| (0..25).map(|_| F128::reduce_bytes(&number(256, class).to_be_bytes(32).unwrap())).collect::<Vec<_>>();
    let indices = elements(true);
    compare("interpolation", "random values, zeros", 10_000, elements, |y| ihme::interpolate_deferred(&indices, &y));
    compare("change of base", "random digits, zeros", 10_000, elements, |y| ihme::split::<F128>(&ihme::join(&y), 25));

    let exponent = |class: bool| Int::random(if class { 255 } else { 200 }).add(&Int::from(1).shl(255));
    compare("control: variable-time x^t", "random t, 55 bits of it zero", 2000, exponent, |t| n.pow_vartime(&base, &t));
}

fn compare<I, O>(
    name: &str,
    classes: &str,
    samples: usize,
    mut input: impl FnMut(bool) -> I,
    mut work: impl FnMut(I) -> O,
) {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..samples {
        let class = random::<1>()[0] & 1;
        let (input, start) = (black_box(input(class == 1)), Instant::now());
        let output = black_box(work(input));
        times[usize::from(class)].push(1e6 * start.elapsed().as_secs_f64());
        drop(output);
    }
    let quantile = |times: &[f64], share: f64| {
        let mut sorted = times.to_vec();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() - 1) as f64 * share) as usize]
    };
    // Interruptions make a long tail that hides small differences, so the test is also run with the tail cut off.
    let cropped = |share| {
        let limit = quantile(&times.concat(), share);
        welch(times.each_ref().map(|times| times.iter().copied().filter(|&time| time <= limit).collect()))
    };
    let t = [0.5, 0.75, 0.9, 0.99, 1.0].map(cropped).into_iter().fold(0.0, f64::max);
    let [second, first] = times.each_ref().map(|times| quantile(times, 0.5));
    let verdict = if t < THRESHOLD { "no difference found" } else { "differs" };
    row(&[
        &name,
        &classes,
        &samples,
        &format!("{first:.1}"),
        &format!("{:+.2}", first - second),
        &format!("{t:.1}"),
        &verdict,
    ]);
}

fn welch(classes: [Vec<f64>; 2]) -> f64 {
    let [(mean_a, error_a), (mean_b, error_b)] = classes.map(|times| {
        let count = times.len() as f64;
        let mean = times.iter().sum::<f64>() / count;
        (mean, times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / (count - 1.0) / count)
    });
    (mean_a - mean_b).abs() / (error_a + error_b).sqrt()
}
