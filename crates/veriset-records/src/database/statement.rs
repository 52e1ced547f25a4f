//! Which rows of a database the options ask for.

use veriset_base::{Setting, advice};

use crate::error::{Error, Result, shown};
use crate::options::Options;

/// The query that gives the rows. `quote` gives a table's name as SQL spells it, if there is such a table, and `tables`
/// lists them. Both are given the connection.
pub(super) fn query<C>(
    options: &Options,
    connection: &mut C,
    quote: impl FnOnce(&mut C, &str) -> Result<Option<String>>,
    tables: impl FnOnce(&mut C) -> Result<Vec<String>>,
) -> Result<String> {
    const MOST: usize = 30;
    let cause = match (&options.table, &options.query) {
        (Some(_), Some(_)) => {
            let advice = advice!["give either ", Setting::any("table"), " or ", Setting::any("query")];
            return Err(Error::new("both a table and a query are named").with_advice(advice));
        }
        (None, Some(query)) => return Ok(query.trim_end_matches(|c: char| c == ';' || c.is_whitespace()).into()),
        (Some(table), None) => match quote(connection, table)? {
            Some(quoted) => return Ok(format!("SELECT * FROM {quoted}")),
            None => format!("there is no table {}", shown(table)),
        },
        (None, None) => "no table is named".into(),
    };
    let tables = tables(connection)?;
    let names: Vec<_> = tables.iter().take(MOST).map(shown).collect();
    let listed = match tables.len() {
        0 => "; the database has no tables".into(),
        count => format!("; the tables are {}{}", names.join(", "), if count > MOST { " and more" } else { "" }),
    };
    Err(Error::new(cause).with_advice(advice!["give ", Setting::any("table"), " or ", Setting::any("query"), listed]))
}
