//! The schemes, in words.

use veriset_dictionary::schemes::{Balancer, Design, NAMES, Signing, Storage};

/// One scheme of the [`catalog`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listed {
    /// What to call it when making a dictionary.
    pub name: &'static str,
    /// How it proves an answer.
    pub family: Family,
    /// One line for people.
    pub description: String,
    /// What may follow the name and a colon, each with its values, as in `generations=2..8`.
    pub options: Vec<&'static str>,
}

/// How a scheme proves an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// By a path in a Merkle B+ tree. Only the default scheme does.
    Paged,
    /// By a path in a binary Merkle tree.
    Tree,
    /// By signed tuples.
    Tuple,
    /// By tuples in an RSA accumulator.
    Accumulator,
}

/// All 22 schemes, the default first.
pub fn catalog() -> Vec<Listed> {
    let listed = |name| {
        let design = Design::named(name);
        let options = design.map(Design::options).unwrap_or_default();
        Listed { name, family: Family::of(design), description: describe(design), options }
    };
    ["paged"].iter().chain(NAMES).copied().map(listed).collect()
}

impl Family {
    /// `paged`, `tree`, `tuple` or `accumulator`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Paged => "paged",
            Self::Tree => "tree",
            Self::Tuple => "tuple",
            Self::Accumulator => "accumulator",
        }
    }

    /// `paged` has no design among the paper's.
    pub(crate) fn of(design: Option<Design>) -> Self {
        match design {
            None => Self::Paged,
            Some(Design::Tree(..)) => Self::Tree,
            Some(Design::Signed { .. }) => Self::Tuple,
            Some(Design::Accumulated(_)) => Self::Accumulator,
        }
    }
}

fn describe(design: Option<Design>) -> String {
    let parts: [&str; 3] = match design {
        None => {
            ["the default: a Merkle B+ tree that is read in place", "also proves ranges, histories and changes", ""]
        }
        Some(Design::Tree(balancer, storage)) => [
            match balancer {
                Balancer::RedBlack => "red-black Merkle tree",
                Balancer::Treap => "history-independent Merkle treap",
                Balancer::SkipList => "history-independent Merkle skip list",
            },
            match storage {
                Storage::PathCopy => "path copying",
                Storage::NoCache => "versioned nodes, no past hashes",
                Storage::CacheAll => "versioned nodes, all past hashes",
                Storage::CacheMedian => "versioned nodes, the middle layer's past hashes",
            },
            "",
        ],
        Some(Design::Signed { signing, generations }) => [
            "signed tuples",
            if generations > 1 { "speculation" } else { "" },
            match signing {
                Signing::Plain => "",
                Signing::Superseding => "superseding",
                Signing::Lightweight => "superseding, hash-chain signatures",
            },
        ],
        Some(Design::Accumulated(options)) => match (options.generations, options.superseding) {
            (1, _) => ["tuples in an RSA accumulator", "", ""],
            (_, false) => ["tuples in RSA accumulators", "speculation", "hash chain"],
            (_, true) => ["tuples in RSA accumulators", "speculation", "superseding"],
        },
    };
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}
