//! `digest`.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::{Gauge, check_standard_input};
use crate::output::{self, Exit, Output};
use crate::read_options::ReadOptions;
use veriset::multiset::{Algorithm, Digest, Digester, Sketch, Sniffed, Source};
use veriset::{Error, Result, files};

pub(super) const EXAMPLE: &str = "\
Example:
  printf 'apple\\npear\\n' > monday.txt
  printf 'plum\\n' > added.txt
  veriset digest monday.txt > monday.digest
  veriset digest added.txt --from monday.digest > tuesday.digest
  printf 'plum\\npear\\napple\\n' | veriset digest --expect tuesday.digest";

/// Room for the longest token, in UTF-16.
const MAX_TOKEN_FILE: usize = 32 << 10;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The files, which count as one [default: standard input, unless there is a --from]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The multiset hash [default: that of --from or --expect, else ecmh-gls254]
    #[arg(long, value_name = "A", value_parser = algorithm_parser())]
    algorithm: Option<Algorithm>,
    /// Permit an algorithm with under 112 bits of security
    #[arg(long)]
    allow_weak: bool,
    /// Take this file's lines or rows away; may be repeated
    #[arg(long, value_name = "FILE")]
    remove: Vec<PathBuf>,
    /// Add this digest: a token, a file that holds one, or a sketch; may be repeated
    #[arg(long, value_name = "DIGEST")]
    from: Vec<PathBuf>,
    /// Exit 0 if the result equals this digest, and 1 if not
    #[arg(long, value_name = "DIGEST")]
    expect: Option<PathBuf>,
    /// Key the digest with this file of 16 or more random bytes
    #[arg(long, value_name = "FILE")]
    secret: Option<PathBuf>,
    /// Also write a sketch for `diff`, for up to this many differing rows; a changed row is two
    #[arg(long, value_name = "CAPACITY", requires = "output")]
    sketch: Option<usize>,
    /// Where to write the sketch
    #[arg(short, long, value_name = "FILE", requires = "sketch")]
    output: Option<PathBuf>,
    /// The sketch's seed; sketches that are to be merged need the same [default: that of --from, else random]
    #[arg(long, value_name = "N", requires = "sketch")]
    seed: Option<u64>,
    #[command(flatten)]
    read: ReadOptions,
}

/// A term of the sum, or the sum so far.
enum Term {
    Digest(Digest),
    Sketch(Sketch),
}

impl Arguments {
    pub(super) fn run(mut self, output: &mut Output) -> Result<Exit> {
        if self.files.is_empty() && self.from.is_empty() {
            self.files.push("-".into());
            if std::io::stdin().is_terminal() {
                output::note("reading standard input; end it with Ctrl-D");
            }
        }
        let inputs = || self.files.iter().chain(&self.remove).chain(&self.from).chain(&self.expect).chain(&self.secret);
        check_standard_input(inputs())?;
        self.check_output()?;

        let from = self.from.iter().map(|given| Term::read(given).map_err(|error| error.about("--from")));
        let from = from.collect::<Result<Vec<_>>>()?;
        let expected = self.expect.as_deref().map(Term::read).transpose().map_err(|error| error.about("--expect"))?;
        let given = || from.iter().chain(&expected).map(Term::digest);
        let algorithm = self.algorithm.or(given().next().map(Digest::algorithm)).unwrap_or_default();
        let gauge = Gauge::default();
        let digester = gauge.digester(self.secret.as_deref())?.algorithm(algorithm).allow_weak(self.allow_weak);
        given().try_for_each(|digest| digester.admit(digest))?;

        let expected = expected.as_ref().map(Term::digest);
        let sum = self.sum(&digester, from, expected);
        gauge.clear();
        let sum = sum?;
        let digest = sum.digest();
        let is_expected = expected.map(|expected| digest.matches(expected)).transpose()?;
        if let (Term::Sketch(sketch), Some(path)) = (&sum, &self.output) {
            sketch.write(path)?;
        }

        let mut object = json!({
            "digest": digest.to_string(), "algorithm": algorithm.name(), "hex": digest.hex(), "count": digest.count(),
        });
        if let Some(is_expected) = is_expected {
            object["equal"] = is_expected.into();
        }
        output.result(digest, &object)?;
        if let Some(expected) = expected.filter(|_| is_expected == Some(false)) {
            output.flush()?;
            let (found, wanted) = (digest.count(), expected.count());
            output::note(format_args!("different from the expected digest (count: {found} here, {wanted} expected)"));
        }
        Ok(Exit::yes_if(is_expected != Some(false)))
    }

    fn sum(&self, digester: &Digester, from: Vec<Term>, expected: Option<&Digest>) -> Result<Term> {
        let mut sum = None;
        for term in from {
            let term = match (term, self.sketch) {
                (term, None) => Term::Digest(term.digest().clone()),
                (Term::Sketch(sketch), Some(capacity))
                    if sketch.capacity() == capacity && self.seed.is_none_or(|seed| seed == sketch.seed()) =>
                {
                    Term::Sketch(sketch)
                }
                (Term::Sketch(sketch), Some(_)) => {
                    let (capacity, seed) = (sketch.capacity(), sketch.seed());
                    return Err(Error::input(format!("--from: that sketch has --sketch {capacity} --seed {seed}"))
                        .with_hint("a sketch keeps its capacity and its seed; make a new one from the data"));
                }
                (Term::Digest(_), Some(_)) => {
                    return Err(Error::input("--from: a sketch cannot be made from a digest")
                        .with_hint("give --from an earlier sketch"));
                }
            };
            Term::accumulate(&mut sum, term, false).map_err(|error| error.about("--from"))?;
        }

        let options = self.read.options()?;
        let added = self.files.iter().map(|path| (path, false));
        for (path, subtract) in added.chain(self.remove.iter().map(|path| (path, true))) {
            let source = Source::file(path, &options)?;
            // A mismatch is known from the header, so it need not wait for a long reading.
            let earlier = sum.as_ref().map(|sum| (sum.digest(), "what it is added to"));
            for (other, what) in earlier.into_iter().chain(expected.map(|expected| (expected, "--expect"))) {
                digester
                    .check(&source, other)
                    .map_err(|error| error.about(format!("{} and {what}", path.display())))?;
            }
            let seed = if let Some(Term::Sketch(sketch)) = &sum { Some(sketch.seed()) } else { self.seed };
            let term = match self.sketch {
                Some(capacity) => Term::Sketch(digester.sketch(source, capacity, seed)?),
                None => Term::Digest(digester.digest(source)?),
            };
            Term::accumulate(&mut sum, term, subtract)?;
        }
        Ok(sum.expect("without a --from there is a file"))
    }

    fn check_output(&self) -> Result<()> {
        let Some(path) = &self.output else { return Ok(()) };
        if path == Path::new("-") {
            return Err(Error::input("-o needs a file, since standard output carries the digest"));
        }
        let Ok(target) = path.canonicalize() else { return Ok(()) };
        if self.files.iter().chain(&self.remove).any(|input| input.canonicalize().is_ok_and(|input| input == target)) {
            return Err(Error::input(format!("{}: the sketch would replace one of its own inputs", path.display())));
        }
        // The letters of a sketch's magic, and of the token after it.
        files::check_replaceable(path, "sketch", &["verisetsketchveriset"])
    }
}

impl Term {
    fn read(given: &Path) -> Result<Self> {
        let text = given.to_string_lossy();
        if Digest::resembles(&text) || given != Path::new("-") && !given.exists() {
            let missing = |error: Error| if Digest::resembles(&text) { error } else { error.about("no such file") };
            return text.parse().map(Self::Digest).map_err(missing);
        }
        let token = match Sniffed::open(given)? {
            Sniffed::Sketch(sketch) => return Ok(Self::Sketch(*sketch)),
            Sniffed::OtherFile => files::read_text(given, MAX_TOKEN_FILE)?,
            Sniffed::OtherStream(name, stream) => {
                let mut bytes = Vec::new();
                let read = stream.take(MAX_TOKEN_FILE as u64 + 1).read_to_end(&mut bytes);
                read.map_err(|error| Error::file(given, error))?;
                let text = veriset::text::decode(&bytes).filter(|_| bytes.len() <= MAX_TOKEN_FILE);
                text.ok_or_else(|| Error::input("neither a digest nor a sketch").about(name))?
            }
        };
        token.parse().map(Self::Digest).map_err(|error| error.about(given.display()))
    }

    fn digest(&self) -> &Digest {
        match self {
            Self::Digest(digest) => digest,
            Self::Sketch(sketch) => sketch.digest(),
        }
    }

    /// The first term is never subtracted, and all terms are of one kind.
    fn accumulate(sum: &mut Option<Self>, term: Self, subtract: bool) -> Result<()> {
        match (sum, term) {
            (Some(Self::Sketch(sum)), Self::Sketch(term)) if subtract => sum.subtract(&term),
            (Some(Self::Sketch(sum)), Self::Sketch(term)) => sum.add(&term),
            (Some(Self::Digest(sum)), term) if subtract => sum.subtract(term.digest()),
            (Some(Self::Digest(sum)), term) => sum.add(term.digest()),
            (sum, term) => {
                *sum = Some(term);
                Ok(())
            }
        }
    }
}

fn algorithm_parser() -> impl TypedValueParser<Value = Algorithm> {
    let names = Algorithm::all().iter().map(|algorithm| algorithm.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Algorithm>())
}
