use serde_json::Value;

use crate::common::Sandbox;

fn number(object: &Value, name: &str) -> f64 {
    object[name].as_f64().unwrap()
}

#[test]
fn all_22_are_ranked_and_drawn() {
    let sandbox = Sandbox::new();
    let line = "advise --keys 100000 --changes-per-version 10 --lookups-per-update 5000 --svg costs.svg";
    let report = sandbox.run(line).exits(0).stdout;
    for scheme in sandbox.run("schemes --json").json() {
        assert!(report.contains(scheme["name"].as_str().unwrap()), "{scheme}");
    }
    for part in ["Above 190 KB/s", "Cheapest, by lookups per update", "measured at up to n = 8192", "sqrt n"] {
        assert!(report.contains(part), "{part}: {report}");
    }
    let svg = String::from_utf8(sandbox.read("costs.svg")).unwrap();
    assert_eq!(svg.matches("<polyline").count(), 22);
    assert!(svg.starts_with("<svg ") && svg.ends_with("</svg>\n") && !svg.contains("NaN") && !svg.contains("inf"));
}

/// With CPU time free, the ranking rests on sizes alone, which no machine changes.
#[test]
fn trees_suit_frequent_updates_and_tuples_suit_many_lookups() {
    let advise = |ratio: &str| {
        let schemes = "--scheme tuple-ss --scheme tuple-spec-ss --scheme redblack-cachemedian";
        Sandbox::new()
            .run(&format!("advise --json --keys 50000 --cpu-price 0 --lookups-per-update {ratio} {schemes}"))
            .exits(0)
            .json()
    };
    assert_eq!(advise("0.5")[0]["name"], "redblack-cachemedian");
    let ranked = advise("1e7");
    let names: Vec<_> = ranked.iter().map(|scheme| scheme["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["tuple-ss", "tuple-spec-ss", "redblack-cachemedian"]);
    assert!(ranked.iter().all(|scheme| scheme["extrapolated"].is_string()));

    // At each crossover the two schemes cost the same.
    assert!(ranked[0]["cheapest"]["to"].is_null() && ranked[2]["cheapest"]["from"] == 0.0);
    for pair in ranked.windows(2) {
        let ratio = number(&pair[0]["cheapest"], "from");
        assert_eq!(ratio, number(&pair[1]["cheapest"], "to"));
        let cost = |scheme: &Value| number(scheme, "lookup_cost") + number(scheme, "update_cost") / ratio;
        assert!((cost(&pair[0]) / cost(&pair[1]) - 1.0).abs() < 1e-9);
    }
}

#[test]
fn a_small_dictionary_is_measured_as_it_is() {
    for sizes in ["--keys 1", "--keys 12 --changes-per-version 12 --value-bytes 0 --historical 0"] {
        let schemes = "--scheme paged --scheme skiplist-nocache --scheme tuple-spec-lw:generations=3";
        let ranked =
            Sandbox::new().run(&format!("advise --json {sizes} --lookups-per-update 3 {schemes}")).exits(0).json();
        assert_eq!(ranked.len(), 3);
        assert!(
            ranked
                .iter()
                .all(|scheme| scheme["extrapolated"].is_null() && number(scheme, "cost_per_million_lookups") > 0.0)
        );
    }
}

#[test]
fn a_number_out_of_range_is_told_with_its_option_and_its_limits() {
    let advise =
        |more: &str| Sandbox::new().run(&format!("advise --keys 9 --lookups-per-update 1 --scheme paged {more}"));
    for (option, wrong, range, right) in [
        ("--changes-per-version", "10", "1 to 9", "9"),
        ("--key-bytes", "7", "8 to 1024", "8"),
        ("--value-bytes", "16385", "0 to 16384", "16384"),
        ("--months", "inf", "0 to 1000000000000", "0"),
    ] {
        advise(&format!("{option} {wrong}")).exits(2).says(&format!("{option} takes a number from {range}"));
        advise(&format!("{option} {right}")).exits(0);
    }
}

#[test]
fn nonsense_is_bad_usage() {
    let sandbox = Sandbox::new();
    for line in [
        "--keys 0 --lookups-per-update 1",
        "--keys 9 --lookups-per-update 0",
        "--keys 9 --lookups-per-update nan",
        "--keys 9",
    ] {
        sandbox.run(&format!("advise {line}")).exits(2);
    }
    let more = [
        "--changes-per-version 10",
        "--cpu-price=-1",
        "--cpu-price 0 --bandwidth-price 0",
        "--historical 2",
        "--scheme avl",
    ];
    for more in more.into_iter().chain(["--scheme paged --svg missing/costs.svg"]) {
        assert_eq!(sandbox.run(&format!("advise --keys 9 --lookups-per-update 1 {more}")).exits(2).stdout, "");
    }
}
