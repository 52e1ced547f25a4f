use serde_json::json;
use veriset::multiset::Sketch;

use crate::{numbered, token, with_files};

#[test]
fn a_sketch_gives_the_other_sides_rows_and_counts_its_own() {
    let sandbox = with_files(&[("a", "same\ngone\ngone\nfewer\nfewer\nfewer\n"), ("b", "fewer\nsame\nnew\nnew\n")]);
    assert_eq!(token(&sandbox, "a --sketch 3 -o s"), token(&sandbox, "a"));
    sandbox.run("diff s a").exits(0);
    sandbox.run("digest a --expect s").exits(0);

    let rows = sandbox.run("diff s b --json").exits(1).says("4 of 6 only in s, 2 of 4 only in b").json();
    assert_eq!(
        rows[..2],
        [json!({"side": "a", "count": 2, "row": "fewer"}), json!({"side": "b", "count": 2, "line": 3, "row": "new"})]
    );
    assert_eq!(
        (rows.len(), &rows[2]["side"], &rows[2]["count"], &rows[2]["row"]),
        (3, &json!("a"), &json!(2), &json!(null))
    );
    assert!(sandbox.run("diff b s").exits(1).stdout.starts_with("+2\tfewer\n-2\tnew\n+2\t(known only by its hash"));
    assert_eq!(sandbox.run_with_input("diff - b --json", &sandbox.read("s")).exits(1).json(), rows);
}

#[test]
fn its_size_depends_on_its_capacity_alone() {
    let sandbox = with_files(&[("empty", ""), ("many", &numbered(0..20_000)), ("t.csv", "a\n1\n")]);
    let sizes = ["empty", "many", "t.csv --type a=integer --secret many-bytes"].map(|arguments| {
        sandbox.write("many-bytes", "0123456789abcdef");
        token(&sandbox, &format!("{arguments} --sketch 100 -o s"));
        sandbox.read("s").len()
    });
    assert_eq!(sizes, [23_852; 3]);
}

#[test]
fn an_overfull_sketch_gives_no_rows_and_a_capacity_that_works() {
    let sandbox = with_files(&[("a", &numbered(0..5000)), ("b", &numbered(1000..6000))]);
    token(&sandbox, "a --sketch 100 -o s --seed 1");
    let ran = sandbox.run("diff s b").exits(5).says("overfull");
    assert_eq!(ran.stdout, "");
    let capacity = ran.stderr.split_once("--sketch ").unwrap().1.trim();
    token(&sandbox, &format!("a --sketch {capacity} -o s --seed 1"));
    assert_eq!(sandbox.run("diff s b").exits(1).stdout.lines().count(), 2000);
}

#[test]
fn sketches_merge_follow_changes_and_compare_with_each_other() {
    let sandbox =
        with_files(&[("x", "a\nb\n"), ("y", "c\nd\n"), ("gone", "a\n"), ("new", "e\n"), ("all", "b\nc\nd\ne\n")]);
    for shard in ["x", "y", "all"] {
        token(&sandbox, &format!("{shard} --sketch 5 --seed 9 -o {shard}.sketch"));
    }
    token(&sandbox, "--from x.sketch --from y.sketch --sketch 5 -o s");
    assert_eq!(sandbox.run("diff s all.sketch").exits(1).stdout.lines().count(), 2);
    token(&sandbox, "new --from s --remove gone --sketch 5 -o s");
    assert_eq!(sandbox.read("s"), sandbox.read("all.sketch"));

    token(&sandbox, "all --sketch 5 -o random");
    sandbox.run("diff s random").exits(2).says("--seed");
    sandbox.run("digest --from s --from random --sketch 5 -o t").exits(2).says("--seed");
    sandbox.run("digest --from s --sketch 6 -o t").exits(2).says("--sketch 5 and --seed 9");
    sandbox.run("digest --from s --sketch 5 --seed 8 -o t").exits(2).says("--sketch 5 and --seed 9");
    sandbox.run(&format!("digest --from {} --sketch 5 -o t", token(&sandbox, "x"))).exits(2).says("from a digest");
    assert!(!sandbox.path("t").exists());
}

#[test]
fn a_sketch_needs_its_recipe_and_its_secret() {
    let sandbox = with_files(&[("a.csv", "n\n1\n"), ("b.csv", "n\n2\n"), ("key", "0123456789abcdef")]);
    token(&sandbox, "a.csv --type n=integer --secret key --sketch 5 -o s");
    sandbox.run("diff s b.csv --secret key --type n=decimal").exits(2).says("n=integer");
    sandbox.run("diff s b.csv --type n=integer").exits(2).says("--secret");
    let rows = sandbox.run("diff s b.csv --type n=integer --secret key --json").exits(1).json();
    assert_eq!(rows[0]["row"], json!({"n": 2}));
}

#[test]
fn a_damaged_sketch_is_refused_as_one() {
    let sandbox = with_files(&[("a", "a\n"), ("empty.sketch", "")]);
    token(&sandbox, "a --sketch 5 -o s");
    let good = sandbox.read("s");
    let flipped = |at: usize| [&good[..at], &[good[at] ^ 1], &good[at + 1..]].concat();
    let cut = [17, 100, 2070, good.len() - 1].map(|length| good[..length].to_vec());
    for damaged in [0, 9, 30, 3000, good.len() - 40, good.len() - 1].map(flipped).into_iter().chain(cut) {
        sandbox.write("s", damaged);
        assert_eq!(sandbox.run("diff s a").exits(2).says("damaged").stdout, "");
    }
    sandbox.run("diff empty.sketch a").exits(2).says("damaged").says("copy it again");
    sandbox.write("s", [&good[..16], &[2], &good[17..]].concat());
    sandbox.run("diff s a").exits(2).says("version 2");
}

#[test]
fn a_right_checksum_does_not_vouch_for_the_contents() {
    let sandbox = with_files(&[("a", "a\n"), ("b", "b\n")]);
    let own = token(&sandbox, "a --sketch 5 -o s");
    let good = sandbox.read("s");
    let seal = |body: &str| format!("{body}:{}", &blake3::hash(body.as_bytes()).to_hex()[..8]);
    for (token, cause) in [
        (token(&sandbox, "b"), "does not match its digest"),
        (seal(&own.rsplit_once(':').unwrap().0.replace(":1:", ":2:")), "does not match its count"),
        (token(&sandbox, "a --algorithm ristretto255"), "padded token"),
        (format!(" {own}"), "padded token"),
    ] {
        let body = [&good[..20], format!("{token:2048}").as_bytes(), &good[2068..good.len() - 32]].concat();
        sandbox.write("s", [&body[..], blake3::hash(&body).as_bytes()].concat());
        assert_eq!(sandbox.run("diff s a").exits(2).says(cause).stdout, "");
    }
}

#[test]
fn a_sketch_or_a_token_may_be_piped_to_digest() {
    let sandbox = with_files(&[("a", "a\n"), ("b", "b\n")]);
    let own = token(&sandbox, "a --sketch 500 -o s");
    for given in [sandbox.read("s"), own.clone().into_bytes()] {
        sandbox.run_with_input("digest a --expect -", &given).exits(0);
        sandbox.run_with_input("digest b --expect -", &given).exits(1);
    }
    assert_eq!(sandbox.shell("veriset digest --from <(cat s)").exits(0).stdout.trim(), own);
    sandbox.run_with_input("digest a --expect -", &[b'y'; 40_000]).exits(2).says("neither a digest nor a sketch");
}

#[test]
fn the_file_format_stays_as_it_is() {
    let sandbox = with_files(&[("a", "a\nb\nb\n")]);
    token(&sandbox, "a --sketch 3 --seed 1 -o s");
    let bytes = sandbox.read("s");
    assert_eq!(Sketch::from_bytes(&bytes).unwrap().to_bytes(), bytes);
    assert_eq!(
        blake3::hash(&bytes).to_hex().as_str(),
        "f5843cbd0b4a95db972407c0d43e3f249244b448e670eafd65802799b4270730"
    );
}

#[test]
fn bad_requests_write_nothing() {
    let sandbox = with_files(&[("a", "a\n"), ("key", "0123456789abcdef")]);
    for (arguments, cause) in [
        ("a --sketch 0 -o s", "capacity"),
        ("a --sketch 99999999999 -o s", "capacity"),
        ("a --sketch 5", "--output"),
        ("a -o s", "--sketch"),
        ("a --sketch 5 -o -", "needs a file"),
        ("a --sketch 5 -o ./a", "its own inputs"),
        ("a --sketch 5 -o key", "holds no sketch"),
        ("a --sketch 5 -o s --algorithm lthash16", "ecmh-gls254"),
        ("a absent --sketch 5 -o s", "absent"),
    ] {
        sandbox.run(&format!("digest {arguments}")).exits(2).says(cause);
    }
    assert_eq!((sandbox.path("s").exists(), sandbox.read("a")), (false, b"a\n".to_vec()));
    assert_eq!(sandbox.read("key"), b"0123456789abcdef".to_vec());
    token(&sandbox, "a --sketch 5 -o s");
    token(&sandbox, "--from s a --sketch 5 -o s");
    sandbox.run("digest s --exact").exits(2).says("this is a sketch");
}

#[cfg(target_os = "linux")]
#[test]
fn a_sketch_that_memory_cannot_hold_is_refused_at_once() {
    let sandbox = with_files(&[("a", "a\n")]);
    let capped = |command: &str| sandbox.shell(&format!("ulimit -v 1000000; veriset {command} --threads 2"));
    for capacity in [10_000_000, 7_000_000] {
        capped(&format!("digest a --sketch {capacity} -o s")).exits(2).says("not enough memory").says("--sketch");
    }
    capped("digest a --sketch 1000 -o s").exits(0);
    for (size, cause) in [("6G", "larger than the limit"), ("750M", "does not start as a sketch")] {
        sandbox.shell(&format!("truncate -s {size} zeros.sketch")).exits(0);
        for command in ["diff zeros.sketch a", "digest a --expect zeros.sketch"] {
            sandbox.shell(&format!("ulimit -v 600000; veriset {command} --threads 1")).exits(2).says(cause);
        }
    }
}
