//! `veriset digest` and `veriset diff` against the shell's ways, on lines of 60 bytes. Sections: digest, diff.

mod program;

use std::path::Path;
use std::process::{Command, Stdio};

use harness::{Cost, best_of, random, row, selected, table, verdict};
use program::{Run, veriset, write_file};

const LINES: u64 = 5_000_000;

fn main() {
    program::serve_if_asked();
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    write_lines(folder, "a", 0..LINES);
    if selected("digest") {
        digest(folder);
    }
    if selected("diff") {
        diff(folder);
    }
}

fn digest(folder: &Path) {
    write_lines(folder, "small", 0..LINES / 10);
    write_lines(folder, "shuffled", shuffled());
    let sort = shell(folder, 3, "LC_ALL=C sort a | sha256sum");
    let one = veriset(folder, 9, "digest a --threads 1", 0);
    let two = veriset(folder, 9, "digest a --threads 2", 0);
    let small = veriset(folder, 3, "digest small --threads 2", 0);
    let large = veriset(folder, 1, &format!("digest {}--threads 2", "a ".repeat(10)), 0);
    let sketch = veriset(folder, 5, "digest a --sketch 1000 -o a.sketch --threads 2", 0);
    for other in [&two, &sketch, &veriset(folder, 1, "digest shuffled", 0)] {
        assert_eq!(other.stdout, one.stdout, "one multiset, two digests");
    }

    table("5M lines of 60 bytes", &["Command", "CPU s", "Wall s", "Peak MiB"]);
    shell_row("`LC_ALL=C sort F \\| sha256sum`", sort);
    run_row("`digest`, one thread", &one);
    run_row("`digest`, two threads", &two);
    run_row("`digest`, a tenth of the lines", &small);
    run_row("`digest`, the file ten times", &large);
    run_row("`digest --sketch 1000`", &sketch);

    let (saving, speedup) = (sort.cpu / two.cost.cpu, one.cost.wall / two.cost.wall);
    let peak = [&one, &two, &small, &large].iter().map(|run| run.peak_mib).fold(0.0, f64::max);
    table("Targets", &["Target", "Measured", ""]);
    row(&[&"7x less CPU than `sort` and `sha256sum`", &format!("{saving:.1}x"), &verdict(saving >= 7.0)]);
    row(&[&"two threads 1.7x one", &format!("{speedup:.2}x"), &verdict(speedup >= 1.7)]);
    row(&[&"under 64 MiB at any size", &format!("{peak:.0} MiB"), &verdict(peak < 64.0)]);
}

fn diff(folder: &Path) {
    let is_changed = |n: u64| n % (LINES / 10) == 123;
    write_lines(folder, "b", shuffled().map(|n| if is_changed(n) { LINES + n } else { n }));
    let sort = shell(folder, 1, "export LC_ALL=C; sort a > sorted; sort b | comm -3 sorted -");
    let files = veriset(folder, 3, "diff a b", 1);
    veriset(folder, 1, "digest a --sketch 20 -o a.sketch", 0);
    let sketch = veriset(folder, 3, "diff a.sketch b", 1);

    let removed = (0..LINES).filter(|&n| is_changed(n)).map(|n| format!("-1\t{}\n", line(n)));
    let added: String = shuffled().filter(|&n| is_changed(n)).map(|n| format!("+1\t{}\n", line(LINES + n))).collect();
    assert_eq!(added.lines().count(), 10);
    assert_eq!(files.stdout, removed.collect::<String>() + &added, "diff must find exactly the ten changed lines");
    let unknown = sketch.stdout.strip_prefix(&added).expect("the sketch must show the ten new lines");
    assert!(unknown.lines().count() == 10 && unknown.lines().all(|line| line.starts_with("-1\t")));

    table("Ten lines changed among 5M, in another order", &["Command", "CPU s", "Wall s", "Peak MiB"]);
    shell_row("`sort` both, then `comm -3`", sort);
    run_row("`diff A B`", &files);
    run_row("`diff A.sketch B`", &sketch);

    table("More lines changed among 5M", &["Command", "CPU s", "Wall s", "Peak MiB"]);
    for (label, every) in [("`diff`, 1%", 100), ("`diff`, 20%", 5)] {
        write_lines(folder, "b", shuffled().map(|n| if n % every == 0 { LINES + n } else { n }));
        let run = veriset(folder, 1, "diff a b", 1);
        assert_eq!(run.stdout.lines().count() as u64, 2 * LINES / every);
        run_row(label, &run);
    }
}

/// A line of 60 bytes with its newline. Random from the first byte on, it is the cheapest kind for `sort` to compare.
fn line(n: u64) -> String {
    format!("{:016x},{n:010},{:016x},{:014x}", random(3 * n), random(3 * n + 1), random(3 * n + 2) >> 8)
}

/// Every number below `LINES` once: the factor is prime to it.
fn shuffled() -> impl Iterator<Item = u64> {
    (0..LINES).map(|n| n * 3_090_169 % LINES)
}

fn write_lines(folder: &Path, name: &str, mut numbers: impl Iterator<Item = u64>) {
    write_file(&folder.join(name), |file| numbers.try_for_each(|n| writeln!(file, "{}", line(n))));
}

fn shell(folder: &Path, runs: usize, script: &str) -> Cost {
    let mut command = Command::new("bash");
    command.current_dir(folder).args(["-eo", "pipefail", "-c", script]).stdout(Stdio::null());
    best_of(runs, || assert!(command.status().unwrap().success()))
}

fn shell_row(label: &str, cost: Cost) {
    row(&[&label, &format!("{:.2}", cost.cpu), &format!("{:.2}", cost.wall), &""]);
}

fn run_row(label: &str, run: &Run) {
    row(&[&label, &format!("{:.2}", run.cost.cpu), &format!("{:.2}", run.cost.wall), &format!("{:.0}", run.peak_mib)]);
}
