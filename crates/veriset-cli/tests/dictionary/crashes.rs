use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Instant;

use crate::common::Ran;
use crate::{ask, dictionary, many_rows, publish};

#[test]
fn a_store_cannot_get_a_version_signed_twice() {
    let sandbox = dictionary();
    sandbox.shell("cp -r store before && cp -r state state-before").exits(0);
    publish(&sandbox, "a,1\n", "").exits(0);
    // The same author loses its memory and claims version 1 differently; the store then shows the first its claim.
    let claim = "heads/000000000001.data";
    sandbox
        .shell("cp -r before twin && echo b | VERISET_STATE_DIR=state-before veriset publish twin --secret key")
        .exits(0);
    sandbox.shell(&format!("rm -r store && cp -r before store && cp twin/{claim} store/heads/")).exits(0);
    publish(&sandbox, "a,2\n", "").exits(4);
    assert!(!sandbox.path("store/heads/1").exists());

    let refresh = || sandbox.shell("VERISET_STATE_DIR=fresh veriset refresh store --secret key");
    sandbox.shell(&format!("veriset init other --secret other.key; echo b | veriset publish other --secret other.key; cp other/{claim} store/heads/")).exits(0);
    refresh().exits(3).says("not made with this key");
    sandbox.shell(&format!("echo c | VERISET_STATE_DIR=state-before veriset publish twin --secret key; cp twin/heads/000000000002.data store/{claim}")).exits(0);
    refresh().exits(3).says("another version");
    assert!(!sandbox.path("store/heads/1").exists());
}

#[test]
fn a_real_kill_or_a_file_size_limit_does_no_harm() {
    let sandbox = dictionary();
    let started = Instant::now();
    publish(&sandbox, &many_rows(20_000, "0"), "").exits(0);
    let (whole, line) = (started.elapsed(), "publish store rows.csv --key k --value v --secret key");
    for round in 1..=10 {
        sandbox.write("rows.csv", format!("k,v\n{}", many_rows(20_000, &round.to_string())));
        let mut child = sandbox.command(&line.split(' ').collect::<Vec<_>>()).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole * round / 7);
        child.kill().unwrap();
        child.wait().unwrap();
        let listed = ask(&sandbox, "list store").exits(0).stdout;
        let values: BTreeSet<_> = listed.lines().map(|line| line.split('\t').nth(1)).collect();
        assert_eq!((listed.lines().count(), values.len()), (20_000, 1));
    }
    sandbox.write("rows.csv", format!("k,v\n{}", many_rows(20_000, "last")));
    sandbox.shell(&format!("trap '' XFSZ; ulimit -f 100; veriset {line}")).exits(5);
    sandbox.run(line).exits(0);
    assert_eq!(ask(&sandbox, "get store key7").exits(0).stdout, "last\n");
}

#[test]
fn of_two_publishers_one_wins_each_version() {
    let sandbox = dictionary();
    let race = |who: &'static str| {
        let attempt = |round| {
            let mut command = sandbox.command(&["publish", "store", "-", "--merge", "--secret", "key", "--json"]);
            let key = format!("{who}{round}");
            let ran = Ran::of(command.env("VERISET_STATE_DIR", sandbox.path(who)), key.as_bytes());
            if ran.code != 0 {
                ran.exits(5).says("another publisher");
                return None;
            }
            Some((ran.json()[0]["version"].as_u64().unwrap(), key))
        };
        (0..15).filter_map(attempt).collect::<Vec<_>>()
    };
    let mut wins =
        std::thread::scope(|scope| ["x", "y"].map(|who| scope.spawn(move || race(who))).map(|t| t.join().unwrap()))
            .concat();
    wins.sort();
    assert!(wins.iter().map(|(version, _)| *version).eq(1..=wins.len() as u64), "{wins:?}");
    for (version, key) in &wins {
        assert_eq!(
            ask(&sandbox, &format!("changes store {} {version}", version - 1)).exits(0).stdout,
            format!("+\t{key}\t\n")
        );
    }
}
