//! Checks a store version by version. `audit` does only that; `mirror` also keeps each version that passes.

mod audit;
mod mirror;
mod staging;
mod versions;
mod view;

pub use audit::{Audited, audit};
pub use mirror::{Mirrored, mirror};
pub use versions::Checking;
