//! Parquet, `diff` and PostgreSQL, against DuckDB and `psql`. `run` provides both.

use std::path::Path;
use std::process::Command;

use harness::{Cost, measure, row, table, verdict};

use crate::program::{Run, veriset, write_file};
use crate::{KINDS, ROWS, write_table};

/// Every ten thousandth row of the second table has another last cell.
pub const CHANGED: u64 = 200;

/// Runs statements, and prints the least CPU and wall time of the last with its result. Starting Python is not counted.
const DUCKDB: &str = r#"
import sys, time, duckdb
database = duckdb.connect(config={"autoinstall_known_extensions": False})
database.execute("SET enable_progress_bar = false")
times = []
for _ in range(int(sys.argv[1])):
    cpu, wall = time.process_time(), time.perf_counter()
    result = database.execute(sys.argv[2]).fetchone()[0]
    times.append((time.process_time() - cpu, time.perf_counter() - wall))
print(*map(min, zip(*times)), result, duckdb.__version__)
"#;

fn duckdb(folder: &Path, runs: usize, sql: &str) -> (Cost, Vec<String>) {
    let mut command = Command::new(std::env::var("BENCH_PYTHON").expect("started by bench/run"));
    let words: Vec<_> = output(command.current_dir(folder).args(["-c", DUCKDB, &runs.to_string(), sql]))
        .split_whitespace()
        .map(String::from)
        .collect();
    (Cost { cpu: words[0].parse().unwrap(), wall: words[1].parse().unwrap() }, words[2..].to_vec())
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Each column's name and its type in SQL.
fn columns() -> impl Iterator<Item = (String, &'static str)> {
    let types = ["bigint", "decimal(9, 2)", "timestamp", "text", "text"];
    (0..4).flat_map(move |group| KINDS.iter().zip(types).map(move |(kind, of)| (format!("{kind}{group}"), of)))
}

/// `folder` has `large.csv`, and `types` are the options that give it the types of [`columns`].
pub fn measure_all(folder: &Path, types: &str) {
    write_file(&folder.join("changed.csv"), |file| write_table(file, ROWS, ROWS / CHANGED));
    let schema = columns().map(|(name, of)| format!("'{name}': '{of}'")).collect::<Vec<_>>().join(", ");
    let csv = |name: &str| format!("read_csv('{name}.csv', header = true, columns = {{{schema}}})");
    for name in ["large", "changed"] {
        duckdb(folder, 1, &format!("COPY (FROM {}) TO '{name}.parquet'", csv(name)));
    }
    let except = |a: &str, b: &str| {
        let sql =
            format!("SELECT count(*) FROM ((FROM {a} EXCEPT ALL FROM {b}) UNION ALL (FROM {b} EXCEPT ALL FROM {a}))");
        let (cost, result) = duckdb(folder, 1, &sql);
        assert_eq!(result[0], (2 * CHANGED).to_string());
        cost
    };
    let differs = |arguments: &str, lines: u64| {
        let run = veriset(folder, 3, arguments, 1);
        assert_eq!(run.stdout.lines().count() as u64, lines);
        run
    };
    let (hash, result) = duckdb(folder, 3, "SELECT sum(hash(t)) FROM 'large.parquet' AS t");
    let digest = veriset(folder, 3, "digest large.parquet", 0);
    let (of_parquet, of_csv) = (except("'large.parquet'", "'changed.parquet'"), except(&csv("large"), &csv("changed")));
    let diff = differs("diff large.parquet changed.parquet", 2 * CHANGED);
    let keyed = differs("diff large.csv changed.csv --key integer0", CHANGED);

    let url = std::env::var("BENCH_POSTGRES").unwrap();
    let shell =
        |script: String| output(Command::new("bash").current_dir(folder).args(["-o", "pipefail", "-c", &script]));
    let declared = columns().map(|(name, of)| format!("{name} {of}")).collect::<Vec<_>>().join(", ");
    shell(format!(
        r#"psql -Xq {url} -c "CREATE UNLOGGED TABLE t ({declared})" -c "\copy t FROM large.csv CSV HEADER" -c "VACUUM t""#
    ));
    let direct = veriset(folder, 2, &format!("digest {url} --table t"), 0);
    let program = std::env::current_exe().unwrap();
    let pipe = format!(
        r#"psql -X {url} -c "COPY t TO STDOUT CSV HEADER" | '{}' as-veriset digest --format csv{types}"#,
        program.display()
    );
    let runs = [(); 2].map(|()| measure(|| assert_eq!(shell(pipe.clone()), digest.stdout)).1);
    let piped = Cost { cpu: runs[0].cpu.min(runs[1].cpu), wall: runs[0].wall.min(runs[1].wall) };
    assert_eq!(direct.stdout, digest.stdout);

    for (name, last) in [("a", "large"), ("b", "changed")] {
        let shifted = |number, file| {
            format!("SELECT * REPLACE (integer0 + {number} * 10000000 AS integer0) FROM '{file}.parquet'")
        };
        let parts: Vec<_> = (0..10).map(|number| shifted(number, if number == 9 { last } else { "large" })).collect();
        duckdb(folder, 1, &format!("COPY ({}) TO '{name}.parquet'", parts.join(" UNION ALL ")));
    }
    let large = veriset(folder, 1, "diff a.parquet b.parquet --key integer0", 1);
    assert_eq!(large.stdout.lines().count() as u64, CHANGED);

    table("Beside DuckDB and psql", &["Work", "CPU s", "Wall s", "Peak MiB"]);
    let theirs =
        |label: &str, cost: Cost| row(&[&label, &format!("{:.2}", cost.cpu), &format!("{:.2}", cost.wall), &""]);
    let ours = |label: &str, run: &Run| {
        row(&[
            &label,
            &format!("{:.2}", run.cost.cpu),
            &format!("{:.2}", run.cost.wall),
            &format!("{:.0}", run.peak_mib),
        ])
    };
    theirs(&format!("Parquet, DuckDB {}: `sum(hash(row))`", result[1]), hash);
    ours("Parquet, `digest`", &digest);
    theirs("Parquet, DuckDB: `EXCEPT ALL` both ways", of_parquet);
    ours("Parquet, `diff`", &diff);
    theirs("CSV, DuckDB: `EXCEPT ALL` both ways", of_csv);
    ours("CSV, `diff --key`", &keyed);
    theirs("PostgreSQL, `psql` piped to `digest`", piped);
    ours("PostgreSQL, `digest` directly", &direct);
    ours("Parquet, `diff --key` of 20M rows", &large);

    let ratios = [
        digest.cost.cpu / hash.cpu,
        of_parquet.cpu / diff.cost.cpu,
        of_csv.cpu / keyed.cost.cpu,
        direct.cost.cpu / piped.cpu,
    ];
    table("Targets beside DuckDB and psql", &["Target", "Measured", ""]);
    for (target, ratio, is_met) in [
        ("Parquet `digest`: at most 1.3x the CPU of `sum(hash(row))`", ratios[0], ratios[0] <= 1.3),
        ("Parquet `diff`: 5x less CPU than `EXCEPT ALL`", ratios[1], ratios[1] >= 5.0),
        ("CSV `diff --key`: 12x less CPU than `EXCEPT ALL`", ratios[2], ratios[2] >= 12.0),
        ("PostgreSQL directly: at most 1x the CPU of the pipe", ratios[3], ratios[3] <= 1.0),
    ] {
        row(&[&target, &format!("{ratio:.2}x"), &verdict(is_met)]);
    }
    row(&[&"under 128 MiB at 20M rows", &format!("{:.0} MiB", large.peak_mib), &verdict(large.peak_mib < 128.0)]);
}
