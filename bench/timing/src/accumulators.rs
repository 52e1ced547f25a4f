//! The accumulators with their secrets.

use veriset_accumulator::rsa::{Prime, SecretKey};
use veriset_accumulator::{Accumulator, Bilinear, Bloom, Scheme, Secret};

use crate::compare::{self, Expect, Table};
use crate::inputs::{random, random_or_fixed_factors, random_or_zero};

/// Enough for all witnesses to come from tables.
const MEMBERS: u32 = 16;

pub fn run() {
    let table = compare::table("Accumulators", Expect::Same);
    rsa(&table);
    bilinear(&table);
    bloom(&table);
}

/// Through the arithmetic itself: the public calls go on to verify their result, in time that depends on public values.
fn rsa(table: &Table) {
    let factors = |class| random_or_fixed_factors(class).concat();
    let key = |class| SecretKey::from_bytes(&factors(class)).unwrap();
    let primes: Vec<Prime> = members(MEMBERS).iter().map(|member| Prime::of(member)).collect();
    let input = |class| {
        let key = key(class);
        (key.group().base(), key)
    };
    table.compare(["`rsa`: adding", "random key, fixed"], 3.0, input, |(value, key)| {
        key.add(value, &primes[..1]).unwrap()
    });
    table.compare(["`rsa`: removing, or one witness", "random key, fixed"], 5.0, input, |(value, key)| {
        key.remove(value, &primes[..1]).unwrap()
    });
    table.compare(["`rsa`: all witnesses", "random key, fixed"], 8.0, key, |key| key.witnesses(&primes, &()).unwrap());
    let file = |class| text("rsa", &factors(class));
    table.compare(["`rsa`: reading the secret", "random, fixed"], 2.0, file, |text| Secret::from_text(text).unwrap());
}

fn bilinear(table: &Table) {
    let file = |class| {
        // Below the group's order, and not zero.
        let mut trapdoor = random_or_zero::<32>(class);
        (trapdoor[0], trapdoor[31]) = (trapdoor[0] & 0x3f, trapdoor[31] | 3);
        text("bilinear", &trapdoor)
    };
    let input = |class| set(&Bilinear::with_subset_limit(1), MEMBERS, &file(class));
    table.compare(["`bilinear`: adding and removing", "random trapdoor, fixed"], 4.0, input, |(set, secret)| {
        let member = members(1);
        (set.remove(&member, Some(secret), &()).unwrap(), set.add(&member, Some(secret), &()).unwrap())
    });
    table.compare(["`bilinear`: all witnesses", "random trapdoor, fixed"], 4.0, input, |(set, secret)| {
        set.prove_all(Some(secret), &()).unwrap().len()
    });
    table.compare(["`bilinear`: reading the secret", "random, fixed"], 1.0, file, |text| {
        Secret::from_text(text).unwrap()
    });
}

fn bloom(table: &Table) {
    let file = |class| text("filter", &random_or_zero::<32>(class));
    let input = |class| set(&Bloom::default(), MEMBERS, &file(class));
    table.compare(["keyed `bloom`: checking", "random key, fixed"], 1.5, input, |(set, secret)| {
        set.public().contains([0; 4], Some(secret)).unwrap()
    });
    let (set, secret) = set(&Bloom::default(), 1 << 16, &file(true));
    let element = |class: bool| {
        let [high, low] = random();
        [0, u8::from(!class), high, low]
    };
    table.compare(["keyed `bloom`: checking", "member, non-member"], 1.0, element, |element| {
        set.public().contains(element, Some(&secret)).unwrap()
    });
    table.compare(["filter: reading the secret", "random, fixed"], 0.5, file, |text| Secret::from_text(text).unwrap());
    let secret = |class| Secret::from_text(&file(class)).unwrap();
    table.compare(["filter: writing the secret", "random, fixed"], 0.5, secret, |secret| secret.to_text());
}

/// A filter is read at positions that depend on the key, so the caches remember an element that was checked before.
pub fn filter_positions(table: &Table, name: &str, scheme: &dyn Scheme, count: u32) {
    let (set, secret) = set(scheme, count, &text("filter", &random::<32>()));
    let operation = format!("keyed `{name}` of {count}: checking");
    table.compare([&operation, "random element, fixed"], 0.5, random_or_zero::<32>, |element| {
        set.public().contains(element, Some(&secret)).unwrap()
    });
}

fn set(scheme: &dyn Scheme, count: u32, secret: &str) -> (Accumulator, Secret) {
    let secret = Secret::from_text(secret).unwrap();
    (Accumulator::with_capacity(scheme, 2 * u64::from(count), &members(count), Some(&secret), &()).unwrap(), secret)
}

fn members(count: u32) -> Vec<[u8; 4]> {
    (0..count).map(u32::to_be_bytes).collect()
}

fn text(family: &str, secret: &[u8]) -> String {
    format!("veriset-accumulator-secret:1:{family}:{}", hex::encode(secret))
}
