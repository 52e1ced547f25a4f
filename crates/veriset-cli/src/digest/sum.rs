//! `digest`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use veriset::multiset::{Algorithm, Digest, Digester, Sketch, Term};
use veriset::records::Input;
use veriset::{Error, Result, files};

use super::reading::{Gauge, check_standard_input};
use crate::output::{self, Exit, Output};
use crate::read_options::ReadOptions;

pub(super) const EXAMPLE: &str = "\
Example:
  printf 'apple\\npear\\n' > monday.txt
  printf 'plum\\n' > added.txt
  veriset digest monday.txt > monday.digest
  veriset digest added.txt --from monday.digest > tuesday.digest
  printf 'plum\\npear\\napple\\n' | veriset digest --expect tuesday.digest";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The files, folders, URLs or databases, which count as one [default: standard input, unless there is a --from]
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
    /// Exit 0 if the result equals this digest, and 1 if not; its recipe says how to read the files
    #[arg(long, value_name = "DIGEST")]
    expect: Option<PathBuf>,
    /// Key the digest with 16 or more random bytes: a file, - or env:NAME
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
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
        let first = from.iter().chain(&expected).next();
        let algorithm = self.algorithm.or(first.map(|term| term.digest().algorithm())).unwrap_or_default();
        let gauge = Gauge::default();
        let digester = gauge.digester(self.secret.as_deref())?.algorithm(algorithm).allow_weak(self.allow_weak);

        let expected = expected.as_ref().map(Term::digest);
        let sum = self.sum(&digester, from, expected);
        gauge.clear();
        let sum = sum?;
        let verdict = expected.map(|expected| sum.digest().compare(expected)).transpose()?;
        // Equal digests are spelled alike, unless the expected one is from before tokens recorded `--exact`.
        let digest = expected.filter(|_| verdict.is_some_and(|verdict| verdict.is_equal)).unwrap_or(sum.digest());
        if let (Term::Sketch(sketch), Some(path)) = (&sum, &self.output) {
            sketch.write(path)?;
        }

        let mut object = json!({
            "digest": digest.to_string(), "algorithm": algorithm.name(), "hex": digest.hex(), "count": digest.count(),
        });
        if let Some(verdict) = verdict {
            object["equal"] = verdict.is_equal.into();
        }
        output.result(digest, &object)?;
        if let Some(verdict) = verdict {
            output.flush()?;
            output::note(format_args!("{verdict}{}", if verdict.is_equal { "" } else { " expected" }));
        }
        Ok(Exit::yes_if(verdict.is_none_or(|verdict| verdict.is_equal)))
    }

    fn sum(&self, digester: &Digester, from: Vec<Term>, expected: Option<&Digest>) -> Result<Term> {
        let mut sum = match self.sketch {
            Some(capacity) => digester.sum_of_sketches(capacity, self.seed),
            None => digester.sum(),
        };
        if let Some(expected) = expected {
            sum.expect(expected)?;
        }
        let mut options = self.read.options()?;
        options.continues = !from.is_empty();
        from.into_iter().try_for_each(|term| sum.add_term(term)).map_err(|error| error.about("--from"))?;

        let [added, removed] = [&self.files, &self.remove].map(|paths| paths.iter().map(Input::from).collect());
        sum.read_inputs(added, removed, &options)?;
        sum.finish()
    }

    fn check_output(&self) -> Result<()> {
        let Some(path) = &self.output else { return Ok(()) };
        if path == Path::new("-") {
            return Err(Error::input("-o needs a file, since standard output carries the digest"));
        }
        if self.files.iter().chain(&self.remove).any(|input| files::resolved(input) == files::resolved(path)) {
            return Err(Error::input(format!("{}: the sketch would replace one of its own inputs", path.display())));
        }
        Sketch::check_replaceable(path)
    }
}

fn algorithm_parser() -> impl TypedValueParser<Value = Algorithm> {
    let names = Algorithm::all().iter().map(|algorithm| algorithm.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Algorithm>())
}
