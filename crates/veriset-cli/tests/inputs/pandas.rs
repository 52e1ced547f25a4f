//! The index of a frame that pandas saved. `pandas/make.py` wrote the files.

use crate::common::Sandbox;
use crate::{PUBLISH, listed, with_files};

fn with_frames() -> Sandbox {
    let sandbox = with_files(&[("whole.csv", "id,name\n7,Ann\n8,Bob\n9,Cy\n"), ("names.csv", "name\nAnn\nBob\nCy\n")]);
    sandbox.shell(concat!("cp '", env!("CARGO_MANIFEST_DIR"), "'/tests/inputs/pandas/*.parquet .")).exits(0);
    sandbox
}

#[test]
fn an_index_that_is_only_in_the_footer_is_a_column() {
    let sandbox = with_frames();
    sandbox.run("diff ids-from-1.parquet ids-from-7.parquet").exits(1);
    sandbox.run("diff ids-from-1.parquet ids-from-7.parquet --columns id").exits(1);
    sandbox.run("diff ids-from-1.parquet ids-from-7.parquet --columns name").exits(0);
    sandbox.run("diff ids-from-7.parquet whole.csv --type id=integer").exits(0);
    sandbox.run(&format!("{PUBLISH} ids-from-7.parquet --key id --value name")).exits(0);
    assert_eq!(listed(&sandbox), "7\tAnn\n8\tBob\n9\tCy\n");
}

#[test]
fn an_unnamed_index_counts_only_where_it_is_stored_and_is_then_named() {
    let sandbox = with_frames();
    sandbox.run("diff numbered.parquet names.csv").exits(0);
    sandbox.run("digest shuffled.parquet").exits(0).says("\"__index_level_0__\" is pandas' unnamed index");
    sandbox.run("diff shuffled.parquet names.csv").exits(2).says("pandas");
    sandbox.run("diff shuffled.parquet names.csv --columns name").exits(0);
}
