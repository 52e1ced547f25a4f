//! Tables and queries of databases, typed from their schemas.

#[cfg(feature = "postgres")]
mod connection;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
pub(crate) mod rows;
#[cfg(feature = "sqlite")]
pub(crate) mod sqlite;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod statement;
