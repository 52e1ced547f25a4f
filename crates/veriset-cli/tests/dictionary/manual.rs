//! What the README and the quick start promise.

use std::path::Path;

use crate::common::{Ran, Sandbox};

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

#[test]
fn the_quick_start_and_the_readme_run() {
    let sandbox = Sandbox::new();
    let mut quick_start = sandbox.program(root().join("examples/quickstart.sh").to_str().unwrap());
    let ran = Ran::of(quick_start.env("VERISET", env!("CARGO_BIN_EXE_veriset")), b"").exits(0);
    assert!(ran.says("verification failed").stdout.contains(r#""port":"443""#));

    let readme = std::fs::read_to_string(root().join("README.md")).unwrap();
    let script = readme.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    assert!(sandbox.shell(script).exits(0).stdout.ends_with("\n22\n"));
}

#[test]
fn the_manual_and_the_guide_to_ci_run() {
    for (page, last_lines) in [("docs/cli.md", "\n22\n22\n"), ("docs/guides/ci.md", "\n22\nforgot example.org/ports/")]
    {
        let (sandbox, text) = (Sandbox::new(), std::fs::read_to_string(root().join(page)).unwrap());
        let script: String = text.split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0).collect();
        assert!(sandbox.shell(&format!("export TMPDIR=$PWD\n{script}")).exits(0).stdout.contains(last_lines), "{page}");
    }
}
