//! The method of dudect: two classes of input in random order, compared by Welch's t-test.

use std::hint::black_box;
use std::time::Instant;

use crate::inputs::random;

/// dudect calls a |t| above 10 a certain leak, and one below 4.5 no evidence of any.
const THRESHOLD: f64 = 4.5;

/// This many inputs are made before any is timed, so that making one does not warm the processor for its class.
const BATCH: usize = 16;

/// Interruptions make a long tail that hides small differences, so the test also runs on the fastest shares.
const CROPS: [f64; 5] = [0.5, 0.75, 0.9, 0.99, 1.0];

/// What a table's rows should show.
#[derive(Clone, Copy)]
pub enum Expect {
    Same,
    Different,
    /// The operation does not promise constant time.
    Either,
}

/// A table of comparisons.
pub struct Table(Expect);

struct Sample {
    class: bool,
    /// Nanoseconds above the median of its batch, which takes out the drift of the machine's speed.
    excess: f64,
}

/// Starts a table.
pub fn table(title: &str, expect: Expect) -> Table {
    let columns = ["Operation", "Classes", "Samples", "Median", "Difference", "Resolution", "Largest t", "Found"];
    let target: &[&str] = if matches!(expect, Expect::Either) { &[] } else { &[""] };
    harness::table(title, &[&columns, target].concat());
    Table(expect)
}

impl Table {
    /// Prints a row after about `seconds`, and tells whether the classes differ. `classes` names the class `true` first.
    pub fn compare<I, O>(
        &self,
        [operation, classes]: [&str; 2],
        seconds: f64,
        mut input: impl FnMut(bool) -> I,
        mut work: impl FnMut(&mut I) -> O,
    ) -> bool {
        let mut batch = || {
            let classes = random::<BATCH>().map(|byte| byte & 1 == 1);
            let mut inputs = black_box(classes.map(&mut input));
            let times = inputs.each_mut().map(|input| {
                let start = Instant::now();
                let _output = black_box(work(black_box(input)));
                start.elapsed().as_nanos() as f64
            });
            (classes, times)
        };
        // The first batch pays for tables and pages.
        batch();
        let (start, mut samples, mut medians) = (Instant::now(), Vec::new(), Vec::new());
        while start.elapsed().as_secs_f64() < seconds || medians.len() < 8 {
            let (classes, times) = batch();
            let median = median(times.to_vec());
            samples.extend(classes.into_iter().zip(times).map(|(class, time)| Sample { class, excess: time - median }));
            medians.push(median);
        }

        samples.sort_unstable_by(|a, b| a.excess.total_cmp(&b.excess));
        let tests = CROPS.map(|share| {
            let limit = samples[((samples.len() - 1) as f64 * share) as usize].excess;
            welch(&samples[..samples.partition_point(|sample| sample.excess <= limit)])
        });
        // A crop that leaves one class empty gives NaN, which `max` passes over.
        let t = tests.iter().map(|(difference, error)| difference.abs() / error).fold(0.0, f64::max);
        let ((difference, error), differs) = (tests[2], t >= THRESHOLD);
        let mut cells = vec![
            samples.len().to_string(),
            time(median(medians)),
            format!("{}{}", if difference < 0.0 { '-' } else { '+' }, time(difference.abs())),
            time(THRESHOLD * error),
            format!("{t:.1}"),
            if differs { "a difference" } else { "none" }.to_owned(),
        ];
        match self.0 {
            Expect::Same => cells.push(harness::verdict(!differs).to_owned()),
            Expect::Different => cells.push(harness::verdict(differs).to_owned()),
            Expect::Either => {}
        }
        harness::row(&[&operation, &classes, &cells.join(" | ")]);
        differs
    }
}

/// The difference between the classes' means, and its standard error.
fn welch(samples: &[Sample]) -> (f64, f64) {
    let [(first, first_error), (second, second_error)] = [true, false].map(|class| {
        let times = || samples.iter().filter(|sample| sample.class == class).map(|sample| sample.excess);
        let count = times().count() as f64;
        let mean = times().sum::<f64>() / count;
        (mean, times().map(|time| (time - mean).powi(2)).sum::<f64>() / (count - 1.0) / count)
    });
    (first - second, (first_error + second_error).sqrt())
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_unstable_by(f64::total_cmp);
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2.0
}

fn time(nanoseconds: f64) -> String {
    let (value, unit) = match nanoseconds {
        ..1e3 => (nanoseconds, "ns"),
        ..1e6 => (nanoseconds / 1e3, "µs"),
        _ => (nanoseconds / 1e6, "ms"),
    };
    format!("{value:.*} {unit}", usize::from(value < 100.0) + usize::from(value < 10.0))
}
