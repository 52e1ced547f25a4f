//! A sheet of an Excel workbook, as the separated text that it would be saved as.
//!
//! Titles, headers and empty rows are then found as in any CSV file. A cell is its value and not its display, so a
//! number keeps all its digits and a date has one spelling.

use std::fs::File;
use std::io::{BufReader, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use veriset_base::{Setting, advice};

use crate::error::{Error, Result, shown};
use crate::pipe::{Stream, Writer, piped};
use crate::types::number::write_binary_float;
use crate::types::time::{decimal, push_time};

/// Excel's own limits.
const SIZE: (u32, u32) = (1 << 20, 1 << 14);

type Workbook = Xlsx<BufReader<File>>;

/// The first and last columns that hold a value.
type Extent = Option<(u32, u32)>;

pub(crate) fn as_text(file: File, sheet: Option<&str>) -> Result<Stream> {
    let choose = || {
        let mut workbook = Workbook::new(BufReader::new(file)).map_err(damaged)?;
        choose(&mut workbook, sheet).map(|chosen| (workbook, chosen))
    };
    let (mut workbook, chosen) =
        catch_unwind(AssertUnwindSafe(choose)).map_err(|_| damaged("it cannot be decoded"))??;
    Ok(piped(move |out| chosen.map_or(Ok(()), |(name, extent)| write(&mut workbook, &name, extent, out))))
}

/// The sheet that is named, or else the only visible one that holds anything. `None` if it is empty.
fn choose(workbook: &mut Workbook, wanted: Option<&str>) -> Result<Option<(String, (u32, u32))>> {
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned();
    let sheets: Vec<_> = sheets.collect();
    let name_one = |cause: String| {
        let names: Vec<_> = sheets.iter().map(|sheet| shown(&sheet.name)).collect();
        Error::new(cause).with_advice(advice!["give ", Setting::any("sheet"), format!(" one of {}", names.join(", "))])
    };
    if let Some(wanted) = wanted {
        let sheet = sheets.iter().find(|sheet| sheet.name.to_lowercase() == wanted.to_lowercase());
        let name = &sheet.ok_or_else(|| name_one(format!("there is no sheet {}", shown(wanted))))?.name;
        return Ok(extent(workbook, name)?.map(|extent| (name.clone(), extent)));
    }
    let mut chosen = None;
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        if let Some(extent) = extent(workbook, &sheet.name)?
            && chosen.replace((sheet.name.clone(), extent)).is_some()
        {
            return Err(name_one("the workbook has several sheets".into()));
        }
    }
    Ok(chosen)
}

/// The size that a sheet states is often wrong, so its cells are read for it.
fn extent(workbook: &mut Workbook, name: &str) -> Result<Extent> {
    let (mut cells, mut extent, mut last): (_, Extent, _) =
        (workbook.worksheet_cells_reader(name).map_err(damaged)?, None, None);
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
        let (row, column) = cell.pos;
        if last.replace(cell.pos) >= Some(cell.pos) || row >= SIZE.0 || column >= SIZE.1 {
            return Err(damaged("its cells are out of order, or out of range"));
        }
        // A number is read as a double, so the digits of a long integer that a program wrote cannot be known.
        if let (DataRef::Float(number), None) = (&cell.value, &cell.formula)
            && (2f64.powi(53)..2f64.powi(64)).contains(&number.abs())
            && format!("{number:.14e}").parse() != Ok(*number)
        {
            let error = Error::new(format_args!("the number in column {} has too many digits to read", column + 1));
            return Err(error.at(u64::from(row) + 1).with_hint("store such numbers as text"));
        }
        if cell.value != DataRef::Empty {
            extent = Some(extent.map_or((column, column), |(first, last)| (first.min(column), last.max(column))));
        } else if cell.formula.is_some() {
            let error = Error::new(format_args!("the formula in column {} has no saved value", column + 1));
            return Err(error
                .at(u64::from(row) + 1)
                .with_hint("open the workbook in a spreadsheet program, and save it"));
        }
    }
    Ok(extent)
}

fn write(workbook: &mut Workbook, name: &str, (first, last): (u32, u32), out: &mut Writer) -> Result<()> {
    let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    let (mut text, mut at) = (Vec::new(), (0, first));
    let commas = |count: u32| std::iter::repeat_n(b',', count as usize);
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let (row, column) = cell.get_position();
        if *cell.get_value() == DataRef::Empty {
            continue;
        }
        while at.0 < row {
            text.extend(commas(last.saturating_sub(at.1)).chain([b'\n']));
            out.write_all(&text).map_err(Error::io)?;
            text.clear();
            at = (at.0 + 1, first);
        }
        text.extend(commas(column.saturating_sub(at.1)));
        at.1 = column;
        push_value(&mut text, cell.get_value());
    }
    text.extend(commas(last.saturating_sub(at.1)).chain([b'\n']));
    out.write_all(&text).map_err(Error::io)
}

fn push_value(out: &mut Vec<u8>, value: &DataRef<'_>) {
    let text = match value {
        DataRef::Int(value) => &value.to_string(),
        DataRef::Float(value) => return write_binary_float(out, *value).unwrap_or_default(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
        DataRef::SharedString(text) => *text,
        DataRef::Bool(value) => ["FALSE", "TRUE"][usize::from(*value)],
        DataRef::DateTime(time) => return push_moment(out, time),
        DataRef::Error(error) => &error.to_string(),
        DataRef::Empty => "",
    };
    match text.contains([',', '"', '\n', '\r']) {
        true => out.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes()),
        false => out.extend(text.bytes()),
    }
}

/// A date, a date and a time, or a clock, to the millisecond as Excel keeps them.
fn push_moment(out: &mut Vec<u8>, time: &ExcelDateTime) {
    const DAY: i64 = 86_400_000;
    const DAYS_TO_10000: f64 = 2_958_466.0;
    let days = time.as_f64();
    if !(0.0..DAYS_TO_10000).contains(&days) {
        return write_binary_float(out, days).unwrap_or_default();
    }
    let millis = (days * DAY as f64).round() as i64;
    if time.is_duration() || days < 1.0 {
        let start = out.len();
        push_time(out, millis / 1000 % 3600, &decimal::<3>(millis % 1000));
        return drop(out.splice(start..start + 2, format!("{:02}", millis / 3_600_000).into_bytes()));
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    out.extend(format!("{year:04}-{month:02}-{day:02}").bytes());
    if millis % DAY != 0 {
        out.push(b' ');
        push_time(
            out,
            3600 * i64::from(hour) + 60 * i64::from(minute) + i64::from(second),
            &decimal::<3>(milli.into()),
        );
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format_args!("the file is damaged or is not an xlsx workbook: {cause}"))
}
