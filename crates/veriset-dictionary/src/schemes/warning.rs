//! Which schemes become impractical at which sizes.

use super::design::{Design, Signing, Storage};
use crate::scheme::Scheme;

/// Says why publishing so many `entries` under this scheme will hurt, if it will. Each limit is about where one
/// version takes seconds or megabytes, or one proof a tenth of a second.
pub fn warning(scheme: &Scheme, entries: u64) -> Option<String> {
    let design = Design::of(scheme)?;
    let megabytes = |each: usize| (entries.saturating_mul(each as u64) as f64 / 1e6).ceil();
    let when = if design.generations() > 1 { "whenever the generations are merged" } else { "in every version" };
    let cost = match design {
        Design::Accumulated(options) if options.author_witnesses && entries >= 2_000 => {
            format!("computes a witness for every key {when}, about {} MB", megabytes(options.bits / 8))
        }
        Design::Accumulated(_) if entries >= 2_000 => format!(
            "takes one RSA exponentiation per key for a single proof, and a server about {} per key {when}",
            entries.ilog2()
        ),
        Design::Signed { signing: Signing::Lightweight, generations: 1 } if entries >= 20_000 => {
            format!("sends a hash for every key {when}, about {} MB", megabytes(32))
        }
        Design::Signed { generations, .. } if entries >= if generations == 1 { 20_000 } else { 200_000 } => {
            format!("signs every key {when}, about {} MB", megabytes(64))
        }
        Design::Tree(_, Storage::NoCache) if entries >= 200_000 => {
            "hashes the whole dictionary for each proof about an earlier version".into()
        }
        _ if entries >= 1_000_000 => "rebuilds the whole dictionary in memory for every command".into(),
        _ => return None,
    };
    Some(format!(
        "at {entries} keys the scheme {} is costly: it {cost}; `veriset advise` compares the schemes",
        scheme.name
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schemes::design::{NAMES, parse};

    #[test]
    fn each_scheme_warns_from_its_own_size_on() {
        let warns = |name, entries| warning(&parse(name).unwrap(), entries).is_some();
        assert!(NAMES.iter().all(|name| !warns(name, 1_000) && warns(name, u64::MAX)));
        assert!(warns("acc", 5_000) && warns("acc:witnesses=author", 5_000) && !warns("tuple", 5_000));
        assert!(warns("tuple", 50_000) && warns("tuple-lw", 50_000) && !warns("tuple-spec", 50_000));
        assert!(warns("treap-nocache", 500_000) && !warns("treap-cacheall", 500_000));
        assert!(!warns("paged", u64::MAX));
    }
}
