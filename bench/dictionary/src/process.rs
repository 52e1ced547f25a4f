//! One `publish --merge` process beside the last release's, each on a store of its own making.

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::tables::{at_least, targets};
use crate::{BATCH, KEYS};

const AS_VERISET: &str = "as-veriset";
/// The later half of them is measured.
const ROUNDS: u64 = 40;

/// Becomes `veriset` if [`run`] started this process. It is the code of the real program, and saves a build.
pub fn serve_if_asked() {
    if std::env::args().nth(1).is_some_and(|first| first == AS_VERISET) {
        std::process::exit(veriset_cli::main(std::env::args_os().skip(1)).into());
    }
}

pub fn run(folder: &Path) -> Result<()> {
    let release = std::env::var_os("VERISET_RELEASE").context("VERISET_RELEASE is not set; use bench/run")?;
    // Runs a command in both programs, with the store after its first word.
    let both = |command: &str, arguments: &str| -> Result<[harness::Cost; 2]> {
        let mut ours = Command::new(std::env::current_exe()?);
        ours.arg(AS_VERISET);
        let [ours, theirs] = [(ours, "new"), (Command::new(&release), "old")].map(|(mut program, store)| {
            program.args([command, store, "--secret", "key"]).args(arguments.split_whitespace());
            program.current_dir(folder).env("VERISET_STATE_DIR", folder.join("state"));
            let (status, cost) = harness::measure(|| program.stdout(Stdio::null()).stderr(Stdio::null()).status());
            ensure!(status?.success(), "{program:?} failed");
            Ok(cost)
        });
        Ok([ours?, theirs?])
    };
    let publish = |keys: &mut dyn Iterator<Item = u64>, round: u64| {
        let mut rows = String::from("k,v\n");
        for i in keys {
            writeln!(rows, "{},{}", text(i), text(i + round * KEYS))?;
        }
        std::fs::write(folder.join("rows.csv"), rows)?;
        both("publish", "rows.csv --key k --value v --merge")
    };
    both("init", "")?;
    publish(&mut (0..KEYS), 1)?;
    let mut ratios = [Vec::new(), Vec::new()];
    for round in 2..2 + ROUNDS {
        let [ours, theirs] = publish(&mut (0..BATCH).map(|i| harness::random(round * BATCH + i) % KEYS), round)?;
        ratios[0].push(theirs.cpu / ours.cpu);
        ratios[1].push(theirs.wall / ours.wall);
    }
    targets("One process");
    for (label, mut ratios) in ["per CPU second", "by the clock"].into_iter().zip(ratios) {
        let later = &mut ratios[ROUNDS as usize / 2..];
        later.sort_by(f64::total_cmp);
        at_least(&format!("10,000 updates, {label}, against the last release"), 3.0, later[later.len() / 2]);
    }
    Ok(())
}

/// 32 bytes of text.
fn text(i: u64) -> String {
    format!("{:016x}{:016x}", harness::random(2 * i), harness::random(2 * i + 1))
}
