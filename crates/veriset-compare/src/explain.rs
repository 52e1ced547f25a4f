//! Why many rows differ.
//!
//! Rows cannot be paired without a key, so each column is compared by itself, as a multiset of values. One reading
//! finds the columns that differ. A second compares those again under each way of reading that might settle them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use unicode_normalization::UnicodeNormalization;

use crate::profile::{Profile, Value};
use crate::{Digester, Source};
use veriset_base::Result;
use veriset_records::{Cell, ColumnType, Kind, Row};

/// JSON may bring new names with every row. No more than this many are followed.
const MAX_COLUMNS: usize = 1024;
/// A column is at fault if this share of its values differs.
const AT_FAULT: f64 = 0.02;
const NULL_SPELLINGS: [&str; 7] = ["", "NULL", "null", r"\N", "NA", "N/A", "None"];
/// The types that lose nothing, in the order of preference.
const EXACT_TYPES: &str = "integer decimal float boolean date timestamp text decimal:comma date:dmy date:mdy \
    timestamp:dmy timestamp:mdy timestamp:unix timestamp:unix-ms";

/// The columns that make two tables differ. The findings rest on samples: they are advice, and no verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The columns at fault, by name. If there are none, the tables hold much the same values in other combinations.
    pub columns: Vec<ColumnFault>,
    /// The read options that would settle those that can be settled, as words of a command line.
    pub options: Vec<String>,
}

/// A column that differs between two tables. It displays as a sentence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnFault {
    /// Its name.
    pub column: String,
    /// The type under which its values would agree, if there is one.
    pub settling_type: Option<ColumnType>,
    finding: String,
}

impl Display for ColumnFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "column {:?} {}", self.column, self.finding)
    }
}

/// A way to read a column.
#[derive(Clone, Default)]
struct Reading {
    column_type: Option<ColumnType>,
    nulls: Vec<&'static str>,
    nfc: bool,
}

/// What one side's column holds.
#[derive(Clone, Default)]
struct Column {
    /// One for each reading tried, or `None` once a cell could not be read that way.
    profiles: Vec<Option<Profile>>,
    cells: u64,
    /// How often each of the null spellings occurs.
    nulls: [u64; NULL_SPELLINGS.len()],
}

type Table = BTreeMap<String, Column>;

pub(crate) fn explain(digester: &Digester, [a, b]: [&mut Source<'_>; 2]) -> Result<Explanation> {
    let as_it_is = [Reading::default()];
    let first = [survey(digester, a, &|_| Some(&as_it_is))?, survey(digester, b, &|_| Some(&as_it_is))?];
    let (mut columns, mut shared, mut suspects) = (Vec::new(), Vec::new(), BTreeMap::new());
    for name in first.iter().flat_map(Table::keys).collect::<BTreeSet<_>>() {
        match first.each_ref().map(|table| table.get(name)) {
            [Some(in_a), Some(in_b)] => {
                shared.push(name.as_str());
                if let Some(distance) = in_a.distance(in_b, 0).filter(|&distance| distance >= AT_FAULT) {
                    suspects.insert(name.as_str(), (distance, readings([in_a, in_b])));
                }
            }
            // A side that reached the limit may have the column after all.
            _ if first.iter().any(|table| table.len() >= MAX_COLUMNS) => {}
            [in_a, _] => {
                let finding = format!("is only in {}", if in_a.is_some() { &a.name } else { &b.name });
                columns.push(ColumnFault { column: name.clone(), settling_type: None, finding });
            }
        }
    }
    let mut options = Vec::new();
    if !columns.is_empty() && !shared.is_empty() {
        options.push(["--columns".to_owned(), shared.join(",")]);
    }

    let to_try = |name: &str| suspects.get(name).map(|(_, readings)| &readings[..]);
    let second = if suspects.is_empty() {
        Default::default()
    } else {
        [survey(digester, a, &to_try)?, survey(digester, b, &to_try)?]
    };
    for (&name, (distance, readings)) in &suspects {
        let mut fault = ColumnFault {
            column: name.to_owned(),
            settling_type: None,
            finding: format!("differs in about {:.0}% of its values", 100.0 * distance),
        };
        if let [Some(in_a), Some(in_b)] = first.each_ref().map(|table| table[name].profiles[0].as_ref())
            && let (Some(here), Some(there)) = (in_a.in_excess(in_b), in_b.in_excess(in_a))
        {
            fault.finding += &format!(", such as {} in {} and {} in {}", shown(here), a.name, shown(there), b.name);
        }
        if let [Some(in_a), Some(in_b)] = second.each_ref().map(|table: &Table| table.get(name))
            && let Some(best) = in_a.settling(in_b, *distance)
        {
            let example = in_a.profiles[best].iter().zip(&in_b.profiles[best]).find_map(|(a, b)| a.respelled(b));
            fault.finding = match example {
                Some([a, b]) => format!("is written in two ways, as in {} and {}", shown(a), shown(b)),
                None => "is written in two ways".into(),
            };
            fault.settling_type = readings[best].column_type;
            options.extend(readings[best].options(name));
        }
        columns.push(fault);
    }
    options.sort();
    options.dedup();
    columns.sort_by(|a, b| a.column.cmp(&b.column));
    Ok(Explanation { columns, options: options.concat() })
}

/// Profiles each column under the readings that `readings_of` gives for it.
fn survey<'a>(
    digester: &Digester,
    source: &mut Source<'_>,
    readings_of: &(dyn Fn(&str) -> Option<&'a [Reading]> + Sync),
) -> Result<Table> {
    // Sorted by name, as a row's cells are, so a cell's column is nearly always the one after the last cell's.
    let start = Vec::<(String, &[Reading], Column)>::new;
    let shares = source.fold(digester, start, |columns, piece| {
        for row in piece.elements.iter().filter_map(|element| Row::decode(element)) {
            let mut at = 0;
            for cell in row.cells() {
                if columns.get(at).is_none_or(|(name, ..)| name != cell.column) {
                    match columns.binary_search_by(|(name, ..)| name.as_str().cmp(cell.column)) {
                        Ok(found) => at = found,
                        Err(_) if columns.len() >= MAX_COLUMNS => continue,
                        Err(place) => {
                            let readings = readings_of(cell.column).unwrap_or_default();
                            let profiles = vec![Some(Profile::default()); readings.len()];
                            columns.insert(
                                place,
                                (cell.column.to_owned(), readings, Column { profiles, ..Column::default() }),
                            );
                            at = place;
                        }
                    }
                }
                let (_, readings, column) = &mut columns[at];
                column.add(cell, readings);
                at += 1;
            }
        }
        Ok(())
    })?;
    let mut table = Table::new();
    for (name, _, share) in shares.into_iter().flatten() {
        match table.get_mut(&name) {
            Some(column) => column.merge(share),
            None => drop(table.insert(name, share)),
        }
    }
    for column in table.values_mut() {
        let missing = source.count() - column.cells;
        for profile in column.profiles.iter_mut().flatten().filter(|_| missing > 0) {
            profile.add("a missing field", missing, Kind::Null, "");
        }
    }
    Ok(table)
}

/// The readings under which every sampled value of both sides can be read.
fn readings(sides: [&Column; 2]) -> Vec<Reading> {
    let nulls_where = |test: fn(u64, u64) -> bool| {
        let spellings = NULL_SPELLINGS.into_iter().enumerate();
        spellings.filter(|&(i, _)| test(sides[0].nulls[i], sides[1].nulls[i])).map(|(_, null)| null).collect::<Vec<_>>()
    };
    let (uneven, present) = (nulls_where(|a, b| a != b), nulls_where(|a, b| a + b > 0));
    let samples = sides.map(|side| {
        let values = side.profiles.iter().flatten().flat_map(Profile::values);
        let texts = values.filter(|value| value.kind != Kind::Null).map(|value| value.text.as_str());
        texts.filter(|text| !present.contains(text)).collect::<Vec<_>>()
    });
    let mut readings = vec![
        Reading { nulls: uneven.clone(), ..Reading::default() },
        Reading { nfc: true, ..Reading::default() },
        Reading { nulls: uneven.clone(), nfc: true, column_type: None },
    ];
    let types = EXACT_TYPES.split(' ').filter_map(|name| name.parse().ok()).chain(coarser_types(&samples));
    for column_type in
        types.filter(|found: &ColumnType| samples.iter().flatten().all(|text| found.canonical(text).is_some()))
    {
        let nulls = if column_type.kind() == Kind::Text { &uneven } else { &present };
        readings.push(Reading { column_type: Some(column_type), nulls: nulls.clone(), nfc: false });
    }
    readings
}

/// Types with a precision that one side has kept to and the other has not. A precision that changed both sides would
/// hide real differences.
fn coarser_types(samples: &[Vec<&str>; 2]) -> Vec<ColumnType> {
    let families = [("timestamp", 0..10), ("decimal", 0..13), ("float", 6..17)];
    let mut types = Vec::new();
    for (name, precisions) in families {
        let parse = |spelling: String| spelling.parse::<ColumnType>().ok();
        let Some(full) = parse(name.into()) else { continue };
        let keeps = |coarse: ColumnType, sample: &[&str]| {
            sample.iter().all(|text| coarse.canonical(text) == full.canonical(text))
        };
        let mut coarse = precisions.filter_map(|digits| parse(format!("{name}:{digits}")));
        types.extend(coarse.find(|&coarse| keeps(coarse, &samples[0]) != keeps(coarse, &samples[1])));
    }
    // A 32-bit float is often written with the digits of the 64-bit one that equals it.
    let is_single =
        |text: &&str| text.parse::<f64>().is_ok_and(|value| f64::from(value as f32) == value || value.is_nan());
    if samples.iter().any(|sample| sample.iter().all(is_single)) {
        types.splice(0..0, "float:single".parse().ok());
    }
    types
}

impl Column {
    fn add(&mut self, cell: &Cell<'_>, readings: &[Reading]) {
        self.cells += 1;
        let is_text = cell.kind == Kind::Text;
        if is_text && let Some(spelling) = NULL_SPELLINGS.iter().position(|null| *null == cell.text) {
            self.nulls[spelling] += 1;
        }
        for (reading, slot) in readings.iter().zip(&mut self.profiles) {
            let Some(profile) = slot else { continue };
            let mut add = |kind: Kind, text: &str| profile.add((kind, text), 1, cell.kind, cell.text);
            match reading.column_type {
                _ if cell.kind == Kind::Null || is_text && reading.nulls.contains(&cell.text) => add(Kind::Null, ""),
                Some(column_type) => match column_type.canonical(cell.text) {
                    Some(text) => add(column_type.kind(), &text),
                    None => *slot = None,
                },
                None if reading.nfc && !cell.text.is_ascii() => add(cell.kind, &cell.text.nfc().collect::<String>()),
                None => add(cell.kind, cell.text),
            }
        }
    }

    fn merge(&mut self, other: Self) {
        self.cells += other.cells;
        self.nulls.iter_mut().zip(other.nulls).for_each(|(count, more)| *count += more);
        for (slot, other) in self.profiles.iter_mut().zip(other.profiles) {
            match (slot.as_mut(), other) {
                (Some(profile), Some(other)) => profile.merge(other),
                _ => *slot = None,
            }
        }
    }

    fn distance(&self, other: &Self, reading: usize) -> Option<f64> {
        Some(self.profiles[reading].as_ref()?.distance(other.profiles[reading].as_ref()?))
    }

    /// The first reading that takes away most of the distance `before`, and about as much as any other does.
    fn settling(&self, other: &Self, before: f64) -> Option<usize> {
        let distances =
            || (0..self.profiles.len()).filter_map(|reading| Some((reading, self.distance(other, reading)?)));
        let least = distances().map(|(_, distance)| distance).reduce(f64::min)?;
        let enough = (1.5 * least + AT_FAULT / 2.0).min(before / 2.0);
        distances().find(|&(_, distance)| distance <= enough).map(|(reading, _)| reading)
    }
}

impl Reading {
    fn options(&self, column: &str) -> impl Iterator<Item = [String; 2]> {
        let typed = self.column_type.map(|column_type| ["--type".to_owned(), format!("{column}={column_type}")]);
        let nulls = self.nulls.iter().map(|null| ["--null", null].map(str::to_owned));
        typed.into_iter().chain(nulls).chain(self.nfc.then(|| ["--normalize", "nfc"].map(str::to_owned)))
    }
}

fn shown(value: &Value) -> String {
    match value.kind {
        Kind::Null => "null".into(),
        Kind::Text | Kind::Json => format!("{:?}", value.text),
        _ => value.text.clone(),
    }
}
