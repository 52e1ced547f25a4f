//! What every benchmark shares: clocks, repetition and Markdown tables.

#[cfg(feature = "jmt")]
pub mod jmt;

use std::fmt::Display;
use std::hint::black_box;
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::time::{ClockId, clock_gettime};

/// Seconds of wall-clock time, and of CPU time on all threads and in finished child processes.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
}

/// Runs `work` once.
pub fn measure<T>(work: impl FnOnce() -> T) -> (T, Cost) {
    let (wall, cpu) = (Instant::now(), cpu_seconds());
    let result = black_box(work());
    (result, Cost { wall: wall.elapsed().as_secs_f64(), cpu: cpu_seconds() - cpu })
}

/// The least cost of `runs` runs, which is the one that other work on the machine disturbed least.
pub fn best_of<T>(runs: usize, mut work: impl FnMut() -> T) -> Cost {
    (0..runs)
        .map(|_| measure(&mut work).1)
        .reduce(|a, b| Cost { wall: a.wall.min(b.wall), cpu: a.cpu.min(b.cpu) })
        .expect("at least one run")
}

/// This process's peak resident memory in bytes. To measure one job, run it in a process of its own.
pub fn peak_memory() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("the benchmarks run on Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("a VmHWM line");
    1024 * line.trim().trim_end_matches(" kB").parse::<u64>().expect("a size in kB")
}

/// Whether the section `name` was asked for: by name on the command line, or by naming none.
pub fn selected(name: &str) -> bool {
    std::env::args().len() == 1 || std::env::args().skip(1).any(|argument| argument == name)
}

/// Starts a Markdown table. It replaces the one under the same title in the benchmark's page.
pub fn table(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// Prints a row of the current table.
pub fn row(cells: &[&dyn Display]) {
    println!("| {} |", cells.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "));
}

/// The word for a target's last column.
pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "missed" }
}

/// SplitMix64's output for the state `n`: random input that takes no memory.
pub fn random(n: u64) -> u64 {
    let z = n.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

fn cpu_seconds() -> f64 {
    let own = clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).expect("a CPU clock").num_nanoseconds();
    let children = getrusage(UsageWho::RUSAGE_CHILDREN).expect("resource usage");
    own as f64 / 1e9 + (children.user_time() + children.system_time()).num_microseconds() as f64 / 1e6
}
