//! Prints safe primes in hexadecimal: `cargo run --example safe_prime -- BITS 11|23 COUNT`.

use veriset_bignum::{SafePrimeForm, safe_prime};

fn main() {
    let numbers: Vec<usize> = std::env::args().skip(1).filter_map(|argument| argument.parse().ok()).collect();
    let (bits, form, count) = match numbers[..] {
        [bits, 11, count] if bits >= 64 => (bits, SafePrimeForm::Eleven, count),
        [bits, 23, count] if bits >= 64 => (bits, SafePrimeForm::TwentyThree, count),
        _ => return eprintln!("usage: safe_prime BITS 11|23 COUNT"),
    };
    for _ in 0..count {
        let prime = safe_prime(bits, form, &|_| true).expect("nothing cancels the search");
        let bytes = prime.to_be_bytes(bits.div_ceil(8)).expect("the prime has that length");
        println!("{}", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    }
}
