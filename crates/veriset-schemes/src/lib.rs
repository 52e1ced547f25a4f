//! Choosing among the dictionary schemes: `paged` and the 21 of Crosby and Wallach.
//!
//! [`catalog`] lists them. [`advise`] measures them on this machine and ranks them by what a workload would cost.
//!
//! ```
//! use veriset_schemes::{Prices, Workload, advise};
//!
//! let workload = Workload::new(50_000, 1e7);
//! let prices = Prices { cpu_price: 0.0, ..Prices::default() };
//! let ranking = advise(workload, prices, &["redblack-cacheall", "tuple-ss"], |_, _| ())?;
//! assert_eq!(ranking.schemes[0].name, "tuple-ss");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod catalog;
mod chart;
mod cost;
mod estimate;
mod ranking;
mod sample;
mod workload;

pub use catalog::{Family, Listed, catalog};
pub use chart::{chart, rounded};
pub use cost::{KB, Prices};
pub use ranking::{Ranked, Ranking, advise};
pub use sample::{Lookup, Update};
pub use workload::Workload;
