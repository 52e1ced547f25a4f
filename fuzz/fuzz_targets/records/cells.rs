//! Typed cells, and rows as elements.

use jiff::Timestamp;
use jiff::civil::Date;
use veriset_fuzz::Input;
use veriset_records::{ColumnType, Row};

/// A type, a space and a value.
pub const CELLS: &[&str] = &[
    "text a",
    "integer +007.0",
    "integer -15e3",
    "decimal .15e-51",
    "decimal:2:comma -99,995",
    "decimal -inf",
    "float 1.7976931348623157e308",
    "float:3 0.00012345",
    "float:single 0.10000000149011612",
    "boolean Yes",
    "date 2024-02-29",
    "date:dmy 3/4/2024 00:00",
    "timestamp 2024-03-01T07:00:00.250+01:00",
    "timestamp:3:mdy 12/31/9999 11:59:59.9999 PM UTC",
    "timestamp:unix -1.5",
    "timestamp:unix-ms 1709272800250",
    "interval -1 years +2 mons 3 days -04:05:06.5",
    "interval P1Y-2M3WT4H5M-0.25S",
    r#"json {"b": [1.50, 1e99, "\u00e9"], "a": null}"#,
];

/// A canonical text is its own canonical text, and means what other parsers take the cell to mean.
pub fn cell(input: &mut Input<'_>) -> Option<()> {
    let (name, text) = input.text()?.split_once(' ')?;
    let declared: ColumnType = name.parse().ok()?;
    let name = declared.to_string();
    assert_eq!(name.parse::<ColumnType>().unwrap(), declared);
    let canonical = declared.canonical(text)?;
    let unspelled = name.split(':').filter(|part| !["comma", "dmy", "mdy", "unix", "unix-ms"].contains(part));
    let standard: ColumnType = unspelled.collect::<Vec<_>>().join(":").parse().unwrap();
    assert_eq!(standard.canonical(&canonical).as_ref(), Some(&canonical));

    fn agree<T: std::str::FromStr + PartialEq + std::fmt::Debug>(text: &str, canonical: &str) {
        if let (Ok(theirs), Ok(ours)) = (text.parse::<T>(), canonical.parse::<T>()) {
            assert!(ours == theirs || canonical == "NaN", "{ours:?} is not {theirs:?}");
        }
    }
    match name.as_str() {
        "integer" => agree::<i128>(text, &canonical),
        "decimal" | "float" => agree::<f64>(text, &canonical),
        "float:single" => agree::<f32>(text, &canonical),
        "date" => agree::<Date>(text, &canonical),
        // jiff reads a leap second as the second before it.
        "timestamp" if !text.contains(":60") => agree::<Timestamp>(text, &canonical),
        _ => {}
    }
    Some(())
}

pub fn row(input: &mut Input<'_>) -> Option<()> {
    let (element, mut encoded) = (input.rest(), Vec::new());
    let row = Row::decode(element)?;
    for cell in row.cells() {
        veriset_dictionary::codec::put_bytes(&mut encoded, cell.column.as_bytes());
        encoded.push(cell.kind as u8);
        veriset_dictionary::codec::put_bytes(&mut encoded, cell.text.as_bytes());
    }
    assert_eq!(encoded, element);
    assert!(row.to_json().starts_with('{'));
    Some(())
}
