//! `diff`.

use std::io::IsTerminal;
use std::path::PathBuf;

use serde_json::json;
use veriset::Result;
use veriset::multiset::{Diff, Difference, Explanation, Side};
use veriset::records::{Format, Row};

use super::reading::{Gauge, check_standard_input, note_line};
use crate::hints;
use crate::output::{self, Exit, Output};
use crate::read_options::ReadOptions;

pub(super) const EXAMPLE: &str = "\
Example:
  printf 'id,price\\n1,2.50\\n2,4.00\\n' > a.csv
  printf 'price;id\\n4;2\\n2.5;1\\n' > b.csv
  veriset diff a.csv b.csv --type price=decimal
  veriset digest a.csv --type price=decimal --sketch 100 -o a.sketch
  veriset diff a.sketch b.csv --type price=decimal";

/// More columns at fault than this are counted and not listed.
const MAX_LISTED: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A file, a folder, or a sketch from `digest --sketch`
    a: PathBuf,
    /// Another file, folder or sketch
    b: PathBuf,
    /// The secret that a sketch was made with: a file, - or env:NAME
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    secret: Option<PathBuf>,
    /// Print no rows, only their counts and the columns at fault
    #[arg(long)]
    summary: bool,
    #[command(flatten)]
    read: ReadOptions,
}

/// How an element is shown.
#[derive(Clone, Copy)]
enum Shape {
    Line,
    Hex,
    Row,
}

impl Arguments {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let gauge = Gauge::default();
        let outcome = self.compare(&gauge, output);
        gauge.clear();
        outcome
    }

    fn compare(&self, gauge: &Gauge, output: &mut Output) -> Result<Exit> {
        check_standard_input([&self.a, &self.b].into_iter().chain(&self.secret))?;
        let (digester, options) = (gauge.digester(self.secret.as_deref())?, self.read.options()?);
        let (a, b) = (Side::open(&self.a, &options)?, Side::open(&self.b, &options)?);
        let has_hex =
            [&a, &b].iter().any(|side| matches!(side, Side::Source(source) if source.format() == Format::Hex));
        let mut diff = digester.diff(a, b)?;
        if diff.is_equal() {
            gauge.clear();
            output::note(diff.verdict());
            return Ok(Exit::Yes);
        }

        let shape = match (diff.has_rows(), has_hex) {
            (true, _) => Shape::Row,
            (false, true) => Shape::Hex,
            (false, false) => Shape::Line,
        };
        // The bar and the rows would garble each other.
        let shares_terminal = std::io::stdout().is_terminal();
        let mut printed = Ok(());
        if !self.summary {
            let read = diff.for_each(|difference| {
                if shares_terminal {
                    gauge.clear();
                }
                printed = print(output, difference, shape);
                printed.clone()
            });
            // A reader that has left, as in `diff A B | head`, still wants to know why so much differs.
            if printed.is_ok() {
                read?;
                printed = output.flush();
            }
        }
        self.summarize(&mut diff, gauge)?;
        printed.map(|()| Exit::No)
    }

    fn summarize(&self, diff: &mut Diff<'_>, gauge: &Gauge) -> Result<()> {
        let ([a, b], [name_a, name_b]) = (diff.tallies(), [self.a.display(), self.b.display()]);
        gauge.clear();
        output::note(diff.verdict());
        note_line(format_args!(
            "{} of {} only in {name_a}, {} of {} only in {name_b}",
            a.extra, a.count, b.extra, b.count
        ));
        if let Some(Explanation { columns, advice, .. }) = diff.explain()? {
            gauge.clear();
            columns.iter().take(MAX_LISTED).for_each(note_line);
            if columns.len() > MAX_LISTED {
                output::note(format_args!("{} more columns differ", columns.len() - MAX_LISTED));
            }
            if let Some(advice) = advice {
                output::note(format_args!("hint: {}", hints::worded(&advice)));
            }
        }
        Ok(())
    }
}

fn print(output: &mut Output, difference: Difference<'_>, shape: Shape) -> Result<()> {
    let Difference { in_a, count, element, line, hash, .. } = difference;
    let text = element.and_then(|element| match shape {
        Shape::Line => None,
        Shape::Hex => Some(hex::encode(element)),
        Shape::Row => Row::decode(element).map(|row| row.to_json()),
    });
    let shown = text.as_ref().map(String::as_bytes).or(element);
    if !output.json {
        let count = format!("{}{count}", if in_a { '-' } else { '+' });
        return match (shape, &text, shown) {
            (Shape::Row, Some(row), _) => output.line(format_args!("{count}\t{row}")),
            (_, _, Some(shown)) => output.fields(&[count.as_bytes(), shown]),
            _ => output.line(format_args!("{count}\t(known only by its hash, {})", hex::encode(&hash[..8]))),
        };
    }
    let mut object = json!({"side": if in_a { "a" } else { "b" }, "count": count});
    if let Some(line) = line {
        object["line"] = line.into();
    }
    if let (Shape::Row, Some(row)) = (shape, &text) {
        // Parsing the row back into a value would round its numbers.
        let start = object.to_string();
        return output.line(format_args!("{},\"row\":{row}}}", start.trim_end_matches('}')));
    }
    output::set_bytes(&mut object, "row", shown);
    if element.is_none() {
        object["hash"] = hex::encode(hash).into();
    }
    output.line(object)
}
