//! Parquet under a cap of 1 GiB. `parquet/make.py` wrote the files.

use crate::common::{Ran, Sandbox};
use crate::published;

const DIGEST: &str = "digest f.parquet.gz";
const PUBLISH: &str = "publish store f.parquet.gz --key id --secret key";
const DIFF: &str = "diff f.parquet.gz f.parquet.gz";

fn capped(sandbox: &Sandbox, command: &str) -> Ran {
    sandbox.shell(&format!("ulimit -v 1048576; veriset {command} --threads 2"))
}

fn with_file(name: &str) -> Sandbox {
    let sandbox = published("echo a > list", "");
    let path = format!("{}/tests/lists/parquet/{name}.parquet.gz", env!("CARGO_MANIFEST_DIR"));
    sandbox.write("f.parquet.gz", std::fs::read(path).unwrap());
    sandbox
}

#[test]
fn a_long_value_is_refused_however_it_is_stored() {
    for name in ["plain", "dictionary", "delta-length", "delta", "fixed", "columns", "snappy", "gzip", "brotli", "lz4"]
    {
        capped(&with_file(name), DIGEST).exits(2).says("the value in column").says("limit of 16 MiB");
    }
}

#[test]
fn every_command_names_what_is_too_large() {
    for (name, cause) in [
        ("dictionary", "limit of 16 MiB"),
        ("row", "row 101: the row is longer than the limit of 16 MiB"),
        ("page", "page of column \"v\" is longer than the limit of 128 MiB"),
        ("wide", "row 1: the row is longer"),
    ] {
        let sandbox = with_file(name);
        for command in [DIGEST, PUBLISH, DIFF] {
            assert!(!capped(&sandbox, command).exits(2).says(cause).stderr.contains("damaged"));
        }
    }
}

#[test]
fn pages_that_cannot_fit_in_memory_are_refused() {
    let script = format!("ulimit -v 262144; MALLOC_ARENA_MAX=1 veriset {DIGEST} --threads 2");
    with_file("wide").shell(&script).exits(2).says("not enough memory").says("--columns");
}

#[test]
fn a_file_within_the_limits_is_read() {
    // Each holds 300 copies of a value of 1 MB, side by side among short ones.
    let digests = ["repeated", "prefixes", "pages"].map(|name| capped(&with_file(name), DIGEST).exits(0).stdout);
    assert!(digests[0].contains(":20300:") && digests.iter().all(|digest| *digest == digests[0]), "{digests:?}");
    assert!(capped(&with_file("large-page"), DIGEST).exits(0).stdout.contains(":2000:"));

    let sandbox = with_file("repeated");
    sandbox.write("empty.csv", "v\n");
    let ran = capped(&sandbox, "diff f.parquet.gz empty.csv --columns v").exits(1);
    assert!(ran.stdout.starts_with("-300\t{\"v\":\"xxx"));
}

#[test]
fn a_footer_that_declares_too_much_is_refused() {
    let number = |n: usize| [n as u8 | 0x80, (n >> 7) as u8 | 0x80, (n >> 14) as u8 | 0x80, (n >> 21) as u8];
    let list = |count: usize, elements: &[u8]| [&[0xfc][..], &number(count), elements].concat();
    let node = |name: usize, children: usize| {
        [&b"\x35\x00\x18"[..], &number(name), &vec![b'n'; name], b"\x15", &number(2 * children), b"\0"].concat()
    };
    let leaf = b"\x15\x02\x25\x00\x18\x01v\0";
    let schema = |count: usize, nodes: &[u8]| [b"\x15\x02\x19", &list(count, nodes)[..]].concat();
    let small = schema(2, &[&node(1, 1)[..], leaf].concat());
    let sandbox = Sandbox::new();
    for (footer, cause) in [
        (schema(5001, &[node(1, 1).repeat(5000), leaf.to_vec()].concat()), "128 levels"),
        ([small, b"\x16\x00\x19".to_vec(), list(1 << 27, &[0; 100])].concat(), "damaged"),
    ] {
        sandbox.write(
            "f.parquet",
            [b"PAR1", &footer[..], b"\0", &(footer.len() as u32 + 1).to_le_bytes(), b"PAR1"].concat(),
        );
        capped(&sandbox, "digest f.parquet").exits(2).says(cause);
    }
    sandbox.shell(r"truncate -s 300M f.parquet; printf '\0\0\0\x10PAR1' >> f.parquet").exits(0);
    capped(&sandbox, "digest f.parquet").exits(2).says("the footer is longer than the limit of 128 MiB");
}
