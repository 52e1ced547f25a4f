//! The 21 names, and what each stands for.

use crate::scheme::Scheme;
use crate::{Error, Result};

/// A scheme with its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    /// A Merkle tree, whose root is in the head.
    Tree(Balancer, Storage),
    /// Tuples that the author signs one by one.
    Signed {
        /// What vouches for a tuple.
        signing: Signing,
        /// More than one is speculation.
        generations: usize,
    },
    /// Tuples in RSA accumulators.
    Accumulated(Accumulation),
}

/// How a tree is kept shallow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Balancer {
    /// By colours, so that its shape depends on the order of the changes.
    RedBlack,
    /// As a heap of secret ranks.
    Treap,
    /// As towers whose heights follow from secret ranks.
    SkipList,
}

/// The options of the schemes with RSA accumulators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Accumulation {
    /// Each accumulator is signed on its own, and a later witness replaces an earlier one. Otherwise the head holds
    /// the accumulators in a hash chain.
    pub superseding: bool,
    /// More than one is speculation.
    pub generations: usize,
    /// The author computes the witnesses and sends them in its updates.
    pub author_witnesses: bool,
    /// The size of the modulus.
    pub bits: usize,
}

/// How a repository keeps a tree's versions. All but the first use versioned nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A copy of each changed path.
    PathCopy,
    /// No past hashes.
    NoCache,
    /// Every past hash.
    CacheAll,
    /// The past hashes of the middle layer.
    CacheMedian,
}

/// What vouches for a signed tuple in each epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signing {
    /// A signature for that epoch alone.
    Plain,
    /// A signature for all the tuple's epochs so far, which replaces the one before.
    Superseding,
    /// A superseding signature now and then, and a link of a hash chain in between.
    Lightweight,
}

/// Each name, and its design with the default options.
const DESIGNS: [(&str, Design); 21] = [
    ("redblack-pathcopy", Design::Tree(Balancer::RedBlack, Storage::PathCopy)),
    ("redblack-nocache", Design::Tree(Balancer::RedBlack, Storage::NoCache)),
    ("redblack-cacheall", Design::Tree(Balancer::RedBlack, Storage::CacheAll)),
    ("redblack-cachemedian", Design::Tree(Balancer::RedBlack, Storage::CacheMedian)),
    ("treap-pathcopy", Design::Tree(Balancer::Treap, Storage::PathCopy)),
    ("treap-nocache", Design::Tree(Balancer::Treap, Storage::NoCache)),
    ("treap-cacheall", Design::Tree(Balancer::Treap, Storage::CacheAll)),
    ("treap-cachemedian", Design::Tree(Balancer::Treap, Storage::CacheMedian)),
    ("skiplist-pathcopy", Design::Tree(Balancer::SkipList, Storage::PathCopy)),
    ("skiplist-nocache", Design::Tree(Balancer::SkipList, Storage::NoCache)),
    ("skiplist-cacheall", Design::Tree(Balancer::SkipList, Storage::CacheAll)),
    ("skiplist-cachemedian", Design::Tree(Balancer::SkipList, Storage::CacheMedian)),
    ("tuple", Design::Signed { signing: Signing::Plain, generations: 1 }),
    ("tuple-ss", Design::Signed { signing: Signing::Superseding, generations: 1 }),
    ("tuple-lw", Design::Signed { signing: Signing::Lightweight, generations: 1 }),
    ("tuple-spec", Design::Signed { signing: Signing::Plain, generations: 2 }),
    ("tuple-spec-ss", Design::Signed { signing: Signing::Superseding, generations: 2 }),
    ("tuple-spec-lw", Design::Signed { signing: Signing::Lightweight, generations: 2 }),
    ("acc", accumulated(false, 1)),
    ("acc-chain", accumulated(false, 2)),
    ("acc-spec-ss", accumulated(true, 2)),
];

const fn accumulated(superseding: bool, generations: usize) -> Design {
    Design::Accumulated(Accumulation { superseding, generations, author_witnesses: false, bits: 3072 })
}

/// The names that [`parse`] takes besides `paged`.
pub const NAMES: &[&str] = &{
    let (mut names, mut at) = ([""; DESIGNS.len()], 0);
    while at < names.len() {
        names[at] = DESIGNS[at].0;
        at += 1;
    }
    names
};

const MAX_GENERATIONS: usize = 8;

/// Reads `NAME` or `NAME:OPTION=VALUE,...`.
pub fn parse(text: &str) -> Result<Scheme> {
    if text == Scheme::paged().name {
        return Ok(Scheme::paged());
    }
    let (name, options) = text.split_once(':').map_or((text, None), |(name, options)| (name, Some(options)));
    let mut design = Design::named(name).ok_or_else(|| {
        Error::Input(if name == Scheme::paged().name {
            "the scheme paged has no options".into()
        } else {
            format!("there is no scheme {name:?}; `veriset schemes` lists them")
        })
    })?;
    for option in options.into_iter().flat_map(|options| options.split(',')) {
        match (option.split_once('='), &mut design) {
            (
                Some(("generations", count)),
                Design::Signed { generations, .. } | Design::Accumulated(Accumulation { generations, .. }),
            ) if *generations > 1 => {
                *generations = (count.parse().ok().filter(|count| (2..=MAX_GENERATIONS).contains(count)))
                    .ok_or_else(|| Error::Input(format!("generations must be from 2 to {MAX_GENERATIONS}")))?;
            }
            (Some(("witnesses", maker @ ("server" | "author"))), Design::Accumulated(options)) => {
                options.author_witnesses = maker == "author";
            }
            (Some(("bits", "2048")), Design::Accumulated(options)) => options.bits = 2048,
            (Some(("bits", "3072")), Design::Accumulated(options)) => options.bits = 3072,
            _ => {
                let options = design.options();
                let known = if options.is_empty() { "none".into() } else { options.join(", ") };
                return Err(Error::Input(format!("the scheme {name} has no option {option:?}; it takes {known}")));
            }
        }
    }
    Ok(Scheme { name: name.into(), parameters: design.parameters() })
}

impl Balancer {
    /// How many bytes a rank takes.
    pub(super) fn rank_length(self) -> usize {
        if self == Self::RedBlack { 0 } else { 4 }
    }
}

impl Design {
    /// None for `paged`, and for a name or parameters that this release does not know.
    pub fn of(scheme: &Scheme) -> Option<Self> {
        let mut design = Self::named(&scheme.name)?;
        let mut parameters = scheme.parameters.iter().copied();
        if let Self::Signed { generations, .. } | Self::Accumulated(Accumulation { generations, .. }) = &mut design
            && *generations > 1
        {
            *generations = parameters.next().map(usize::from).filter(|count| (2..=MAX_GENERATIONS).contains(count))?;
        }
        if let Self::Accumulated(options) = &mut design {
            options.author_witnesses = parameters.next().filter(|&flag| flag <= 1)? == 1;
            options.bits = 1024 * usize::from(parameters.next().filter(|size| (2..=3).contains(size))?);
        }
        parameters.next().is_none().then_some(design)
    }

    /// How many generations of tuples there are; 1 without speculation.
    pub fn generations(self) -> usize {
        match self {
            Self::Tree(..) => 1,
            Self::Signed { generations, .. } | Self::Accumulated(Accumulation { generations, .. }) => generations,
        }
    }

    /// Whether the author signs the answers themselves, apart from the head. Whoever has a key can then forge answers
    /// under every head that it signed.
    pub fn signs_answers(self) -> bool {
        !matches!(self, Self::Tree(..))
    }

    /// Whether a signature names a range of epochs and no history. If one key signs a version twice, the discarded
    /// answers then verify under the head that was kept. A rotation to a new key voids them.
    pub fn supersedes(self) -> bool {
        match self {
            Self::Tree(..) => false,
            Self::Signed { signing, .. } => signing != Signing::Plain,
            Self::Accumulated(options) => options.superseding,
        }
    }

    /// The options that [`parse`] takes for this scheme.
    pub fn options(self) -> Vec<&'static str> {
        let mut options = if self.generations() > 1 { vec!["generations=2..8"] } else { Vec::new() };
        if let Self::Accumulated(_) = self {
            options.extend(["witnesses=server|author", "bits=3072|2048"]);
        }
        options
    }

    /// The design of one of [`NAMES`], with its default options.
    pub fn named(name: &str) -> Option<Self> {
        DESIGNS.iter().find(|(own, _)| *own == name).map(|&(_, design)| design)
    }

    fn parameters(self) -> Vec<u8> {
        let mut parameters = Vec::new();
        if self.generations() > 1 {
            parameters.push(self.generations() as u8);
        }
        if let Self::Accumulated(options) = self {
            parameters.extend([options.author_witnesses.into(), (options.bits / 1024) as u8]);
        }
        parameters
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_a_design_of_its_own() {
        let designs: Vec<_> = NAMES.iter().map(|name| Design::of(&parse(name).unwrap()).unwrap()).collect();
        assert_eq!(designs.len(), 21);
        assert!((1..21).all(|at| !designs[..at].contains(&designs[at])));
    }

    #[test]
    fn options_reach_the_head_and_come_back() {
        let scheme = parse("acc-chain:witnesses=author,generations=8,bits=2048").unwrap();
        assert_eq!(scheme.parameters, [8, 1, 2]);
        let design = Design::Accumulated(Accumulation {
            superseding: false,
            generations: 8,
            author_witnesses: true,
            bits: 2048,
        });
        assert_eq!(Design::of(&scheme), Some(design));
    }

    #[test]
    fn unknown_options_and_parameters_are_refused() {
        let texts = ["", "treap", "paged:a", "tuple:", "tuple:generations=2", "tuple-spec:generations=1"];
        for text in texts.into_iter().chain([
            "acc-chain:generations=9",
            "acc:witnesses=me",
            "acc:bits=1024",
            "tuple:witnesses=author",
        ]) {
            assert!(matches!(parse(text), Err(Error::Input(_))), "{text}");
        }
        let cases: [(_, &[u8]); 6] = [
            ("tuple", &[1]),
            ("tuple-spec", &[]),
            ("tuple-spec", &[1]),
            ("acc", &[2, 3]),
            ("acc", &[0, 1]),
            ("acc-chain", &[9, 0, 3]),
        ];
        for (name, parameters) in cases {
            assert_eq!(Design::of(&Scheme { name: name.into(), parameters: parameters.to_vec() }), None);
        }
    }
}
