//! Runs the command line in a process of its own, and makes its input files.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use harness::{Cost, measure, peak_memory};

const AS_VERISET: &str = "as-veriset";
const MIB: f64 = (1 << 20) as f64;

/// The least cost and the most memory of several runs, with the last one's output.
pub struct Run {
    pub cost: Cost,
    pub peak_mib: f64,
    pub stdout: String,
}

/// Becomes `veriset` if [`veriset`] started this process. It is the code of the real program, and saves a build.
pub fn serve_if_asked() {
    if std::env::args().nth(1).is_some_and(|first| first == AS_VERISET) {
        let code = veriset_cli::main(std::env::args_os().skip(1));
        eprintln!("{}", peak_memory());
        std::process::exit(code.into());
    }
}

/// Runs `veriset ARGUMENTS` in `folder`, `runs` times. It must exit with `code`.
pub fn veriset(folder: &Path, runs: usize, arguments: &str, code: i32) -> Run {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.current_dir(folder).arg(AS_VERISET).args(arguments.split(' '));
    let once = |_| {
        let (output, cost) = measure(|| command.output().unwrap());
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "veriset {arguments}: {stderr}");
        let peak: f64 = stderr.lines().last().unwrap().parse().unwrap();
        Run { cost, peak_mib: peak / MIB, stdout: String::from_utf8(output.stdout).unwrap() }
    };
    let better = |a: Run, b: Run| Run {
        cost: Cost { wall: a.cost.wall.min(b.cost.wall), cpu: a.cost.cpu.min(b.cost.cpu) },
        peak_mib: a.peak_mib.max(b.peak_mib),
        stdout: b.stdout,
    };
    (0..runs).map(once).reduce(better).expect("at least one run")
}

/// Writes a file and waits for the disk, so that no writeback runs beside a measurement.
pub fn write_file(path: &Path, contents: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) {
    let mut file = BufWriter::with_capacity(1 << 20, File::create(path).unwrap());
    contents(&mut file).unwrap();
    file.into_inner().unwrap().sync_all().unwrap();
}
