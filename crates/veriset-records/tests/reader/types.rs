//! Declared types.

use rand::prelude::*;
use veriset_records::ColumnType;

use crate::*;

fn canonical(declared: &str, text: &str) -> Option<String> {
    declared.parse::<ColumnType>().unwrap().canonical(text)
}

#[test]
fn each_value_has_one_canonical_form() {
    for (declared, expected, spellings) in [
        ("integer", "7", "7|007|+7| 7 |7.0|0.7e1"),
        ("integer", "0", "0|-0|0e-9"),
        ("integer", "-9007199254740993", "-9007199254740993|-9007199254740993.00"),
        ("decimal", "0", "0|0.0|0.00|-0.0|.0|0."),
        ("decimal", "-0.015", "-0.0150|-.015|-15E-3"),
        ("decimal", "1200", "1200|1200.0|1.2e+3"),
        ("decimal", "15e2000000000", "1.5e2000000001|150e1999999999"),
        ("decimal:2", "10", "9.995|10.004|10"),
        ("decimal:2", "-0.01", "-0.005|-0.0149"),
        ("decimal:2", "0", "-0.0049|0.0009|1e-99"),
        ("decimal:comma", "1.5", "1,5|1,50"),
        ("float", "0.1", "0.1|0.10000000000000001|1e-1"),
        ("float", "0.30000000000000004", "0.30000000000000004|3.00000000000000044e-1"),
        ("float", "1e100", "1e+100|1.0E100"),
        ("float", "-Infinity", "-inf|-Infinity"),
        ("float", "NaN", "nan|NaN"),
        ("float:6", "0.3", "0.30000000000000004|0.2999996"),
        ("float:2", "1300", "1250|1349.9|1.3e3"),
        ("float:single", "0.1", "0.1|0.10000000149011612"),
        ("boolean", "true", "true|TRUE|t|1|Yes"),
        ("boolean", "false", "False|f|0|no"),
        ("date", "2024-02-29", "2024-02-29|2024/2/29|2024-02-29 00:00:00|2024-02-29T00:00:00.000Z"),
        ("date:dmy", "2024-04-03", "03/04/2024|3.4.2024|2024-04-03"),
        ("date:mdy", "2024-03-04", "03/04/2024"),
        ("date", "infinity", "infinity|Infinity"),
        (
            "timestamp",
            "2024-03-01T06:00:00Z",
            "2024-03-01T06:00:00Z|2024-03-01 07:00:00+01|2024-03-01 06:00|2024-03-01 06:00:00.000 UTC",
        ),
        ("timestamp", "2024-03-01T00:00:00Z", "2024-02-29 18:30:00-05:30|2024-02-29T19:00:00 -0500|2024-03-01"),
        ("timestamp", "9999-12-31T23:59:59.0000000001Z", "9999-12-31 23:59:59.00000000010"),
        ("timestamp:3", "1969-12-31T23:59:59.12Z", "1969-12-31 23:59:59.120999|1969-12-31 23:59:59,12"),
        ("timestamp:mdy", "2024-03-01T00:05:00Z", "3/1/2024 12:05 AM|03/01/2024 1:05:00 pm +13"),
        ("timestamp:unix", "1969-12-31T23:59:58.5Z", "-1.5"),
        ("timestamp:unix-ms", "2024-03-01T06:00:00.25Z", "1709272800250"),
        ("timestamp:unix", "1970-01-01T00:00:01.000000001Z", "1.000000001"),
        ("timestamp:unix-ms", "1970-01-01T00:00:00.001000001Z", "1.000001"),
        ("timestamp:unix", "0000-01-01T00:00:00Z", "-62167219200|0000-01-01"),
        ("timestamp:unix", "9999-12-31T23:59:59Z", "253402300799|9999-12-31 23:59:59"),
    ] {
        for text in spellings.split('|') {
            assert_eq!(canonical(declared, text).as_deref(), Some(expected), "{text:?} as {declared}");
        }
    }
}

#[test]
fn what_is_not_of_the_type_is_refused() {
    for (declared, spellings) in [
        ("integer", "|1.5|1,000|0x10|NaN|-|1e|1 2|１"),
        ("decimal", "|.|1,5|1.2.3|e5|$1|1e99999999999"),
        ("decimal:comma", "1.500|1.500,25"),
        ("float", "1e999|infinite"),
        ("float:single", "1e39"),
        ("boolean", "2|maybe|"),
        (
            "date",
            "03/04/2024|2023-02-29|1900-02-29|2024-13-01|2024-04-31|2024-01-00|2024-01/01|2024-01-01 10:00|2024-01-01T00:00+01|24-01-01",
        ),
        ("date:dmy", "01/13/2024|01/02/24"),
        ("timestamp:unix", "|-|.5|1x|1e3|1.0000000001|-62167219201|253402300800"),
        ("timestamp:unix-ms", "1.0000001"),
        (
            "timestamp",
            "2024-01-01 24:00|2024-01-01 10:60|2024-01-01 10:00:60|2024-01-01 10:00 CET|2024-01-01 10:00+1|1709272800",
        ),
        (
            "timestamp",
            "2024-01-01 13:00 pm|2024-01-01 10:00:00.|0000-01-01 00:00+01|2024-01-01 10:00+24|2024-01-01 10:00+01:60",
        ),
    ] {
        for text in spellings.split('|') {
            assert_eq!(canonical(declared, text), None, "{text:?} as {declared}");
        }
    }
    for text in
        ["int", "json:2", "null", "date:3", "float:0", "timestamp:10", "date:dmy:mdy", "decimal:2:3", "text:comma"]
    {
        assert!(text.parse::<ColumnType>().is_err(), "{text}");
    }
    refused(
        "f.csv",
        "d\n03/04/2024\n",
        "type=d=date",
        &["line 2", "[(\"d\", \"date:dmy\")] or `types` = [(\"d\", \"date:mdy\")]"],
    );
    refused("f.csv", "x;y\n1,5;a\n", "type=x=decimal", &["(\"x\", \"decimal:comma\")"]);
}

#[test]
fn a_number_is_padded_with_at_most_40_zeros() {
    let zeros = "0".repeat(40);
    for (text, expected) in [
        ("15e40", &*format!("15{zeros}")),
        ("15e41", "15e41"),
        ("15e-42", &format!("0.{zeros}15")),
        ("15e-43", "15e-43"),
    ] {
        assert_eq!(canonical("decimal", text).unwrap(), expected);
    }
    assert_eq!(canonical("decimal", "-1.5e-99").unwrap(), "-15e-100");
}

#[test]
fn a_refused_type_says_what_it_takes() {
    for (good, bad, takes) in [
        ("decimal:99", "decimal:100", ":0 to :99"),
        ("float:1", "float:0", ":1 to :17"),
        ("float:17", "float:18", ":1 to :17"),
        ("timestamp:0", "timestamp:comma", ":unix"),
        ("timestamp:9", "timestamp:10", ":0 to :9,"),
        ("date:mdy", "date:unix", ":dmy or :mdy"),
        ("integer", "integer:1", "nothing after it"),
    ] {
        assert_eq!(good.parse::<ColumnType>().unwrap().to_string(), good);
        assert_says(&bad.parse::<ColumnType>().unwrap_err(), &[takes]);
    }
}

#[test]
fn only_a_short_word_is_suggested_as_null() {
    for (cell, suggested) in [("NA", true), ("1x", false), ("not a number at all", false)] {
        let error = drain(input("f.csv", format!("a\n{cell}\n")), "type=a=integer").unwrap_err();
        assert_eq!(error.hint().is_some_and(|hint| hint.contains("`nulls`")), suggested, "{cell}");
    }
}

#[test]
fn types_are_never_guessed() {
    assert_ne!(elements("f.csv", "x\n0\n0\n", ""), elements("f.csv", "x\n0.0\n0.00\n", ""));
    assert_eq!(elements("f.csv", "x\n0\n0\n", "type=x=decimal"), elements("f.csv", "x\n0.0\n0.00\n", "type=x=decimal"));
}

#[test]
fn numbers_agree_with_machine_arithmetic() {
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let short: f64 =
            format!("{}e{}", rng.random_range(0..10i64.pow(15)), rng.random_range(-330..290)).parse().unwrap();
        for value in [f64::from_bits(rng.random()), short].into_iter().filter(|value| value.is_finite()) {
            let text = canonical("float", &format!("{value:e}")).unwrap();
            assert_eq!(text.parse::<f64>().unwrap(), value);
            assert_eq!(canonical("float", &format!("{value:.25e}")).unwrap(), text);
        }
        let (value, places) = (rng.random_range(-2_000_000..2_000_000i64), rng.random_range(0..5));
        let unit = 10i64.pow(5 - places);
        let rounded = value.signum() * ((value.abs() + unit / 2) / unit);
        let expected = canonical("decimal", &format!("{rounded}e-{places}"));
        assert_eq!(canonical(&format!("decimal:{places}"), &format!("{value}e-5")), expected);
    }
}

#[test]
fn the_calendar_agrees_with_counting_days() {
    // 1600-01-01 was this many days before 1970.
    let mut days = -135_140i64;
    for year in 1600..=2000 {
        let february = if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) { 29 } else { 28 };
        for (month, length) in (1..).zip([31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
            for day in [1, length] {
                let expected = Some(format!("{year}-{month:02}-{day:02}T00:00:00Z"));
                assert_eq!(canonical("timestamp:unix", &(86_400 * (days + day - 1)).to_string()), expected);
                assert_eq!(canonical("timestamp", &format!("{year}-{month}-{day}")), expected);
            }
            days += length;
        }
    }
}

#[test]
fn an_interval_and_a_json_value_have_one_text_however_they_are_spelled() {
    let canonical = |of: &str, text: &str| of.parse::<ColumnType>().unwrap().canonical(text);
    for (of, expected, spellings) in [
        (
            "interval",
            "P1Y2M3DT4H5M6.5S",
            &["14 mons 3 days 04:05:06.5", "1 year 2 months 76:05:06.500", "P14MT273906.5S"][..],
        ),
        ("interval", "PT-22H", &["-1 days +02:00:00", "-1 day, 2:00:00", "-22:00:00", "-PT22H", "P-1DT2H"]),
        ("interval", "PT0S", &["00:00:00", "P0D"]),
        ("json", r#"{"a":[1,0.5,"1.0"],"b":null}"#, &[r#" {"b": null, "a": [1.0, 5e-1, "\u0031.0"]}"#]),
        ("json", "9007199254740993", &["9007199254740993.0"]),
    ] {
        for text in spellings.iter().chain([&expected]) {
            assert_eq!(canonical(of, text).as_deref(), Some(expected), "{text}");
        }
    }
    for text in
        ["", "P", "PT", "5", "01:02", "00:60:00", "0.5 mons", "PT0.0000000001S", "1 day ago", "P1H", "1:00:00 1 day"]
    {
        assert_eq!(canonical("interval", text), None, "{text}");
    }
    for text in ["", "word", "[1] 2", r#"{"a":1,"a":2}"#, &"[".repeat(100_000)] {
        assert_eq!(canonical("json", text), None);
    }
    assert_eq!(rows("f.jsonl", r#"{"v":"5"} {"v":5.0}"#, "type=v=json"), r#"{"v":"5"} {"v":5}"#);
}
