//! Crosby and Wallach's tables for the 21 schemes, on one core. docs/benchmarks/schemes.md has the method.
//!
//! Sections: trees, steady, tuples, prices, growth.

mod growth;
mod prices;
mod rig;
mod trees;
mod tuples;

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("the first pool");
    if let Ok(scheme) = std::env::var(trees::CHILD) {
        return trees::child(&scheme);
    }
    let sections: [(_, fn()); 5] = [
        ("trees", trees::growing),
        ("steady", trees::steady),
        ("tuples", tuples::run),
        ("prices", prices::run),
        ("growth", growth::run),
    ];
    sections.into_iter().filter(|(name, _)| harness::selected(name)).for_each(|(_, run)| run());
}

/// To three significant digits.
fn figure(number: f64) -> f64 {
    format!("{number:.2e}").parse().expect("a number")
}
