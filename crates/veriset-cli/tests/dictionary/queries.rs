use serde_json::json;

use crate::common::{Sandbox, shared};
use crate::{ask, dictionary, files, many_rows, publish};

fn three_versions() -> Sandbox {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\nab,2\nb,\n", "").exits(0);
    publish(&sandbox, "ab,3\nb,\nc,4\n", "").exits(0);
    publish(&sandbox, "a,5\n", "--merge").exits(0);
    sandbox
}

#[test]
fn publish_counts_what_changed_and_makes_no_version_for_nothing() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\nb,2\n", "").exits(0);
    let second = publish(&sandbox, "b,3\nc,4\nd,5\n", "--json").exits(0).json().remove(0);
    let counts = ["version", "entries", "added", "changed", "removed"].map(|field| second[field].as_u64().unwrap());
    assert_eq!(counts, [2, 3, 2, 1, 1]);
    let before = files(&sandbox.path("store"));
    assert_eq!(publish(&sandbox, "d,5\nc,4\nb,3\n", "--json").exits(0).json()[0]["version"], 2);
    assert_eq!(files(&sandbox.path("store")), before);
}

#[test]
fn get_tells_present_empty_and_absent_apart() {
    let sandbox = three_versions();
    assert_eq!(ask(&sandbox, "get store a").exits(0).stdout, "5\n");
    assert_eq!(ask(&sandbox, "get store a --at 1").exits(0).stdout, "1\n");
    assert_eq!(ask(&sandbox, "get store a --at 2").exits(1).says("absent").stdout, "");
    assert_eq!(ask(&sandbox, "get store 6162 63 --hex").exits(0).stdout, "ab\t3\nc\t4\n");
    sandbox.write("keys", "\u{feff}z\r\nb\r\n");
    let expected = [
        json!({"key": "z", "present": false, "value": null, "version": 3}),
        json!({"key": "b", "present": true, "value": "", "version": 3}),
    ];
    assert_eq!(ask(&sandbox, "get store --keys-from keys --json").exits(1).json(), expected);
    assert_eq!(ask(&sandbox, "get store ff --hex --json").exits(1).json()[0]["key_base64"], "/w==");
    ask(&sandbox, "get store a --at 4").exits(5).says("the newest is 3");
    ask(&sandbox, "get nowhere a").exits(5).says("no dictionary");
    ask(&sandbox, "get store f --hex").exits(2);
    ask(&sandbox, &format!("get store {}", "k".repeat(4097))).exits(2).says("limit");
    ask(&sandbox, "get store --keys-from /dev/null").exits(2);
}

#[test]
fn a_proof_file_verifies_offline_and_for_nothing_else() {
    let sandbox = three_versions();
    let online = ask(&sandbox, "get store a zz --at 1 --proof p --json").exits(1);
    std::fs::remove_dir_all(sandbox.path("store")).unwrap();
    assert_eq!(ask(&sandbox, "verify p a zz --at 1 --json").exits(1).stdout, online.stdout);
    ask(&sandbox, "verify p a zy --at 1").exits(3).says("other keys");
    ask(&sandbox, "verify p a zz --at 3").exits(3).says("another version");
    sandbox.write("other", sandbox.run("init second --secret key").exits(0).stdout);
    sandbox.run("verify p a zz --trust other").exits(3).says("another dictionary");

    let proof = sandbox.read("p");
    let flipped =
        (0..proof.len()).step_by(41).chain([3]).map(|at| [&proof[..at], &[proof[at] ^ 4], &proof[at + 1..]].concat());
    for bad in flipped.chain([Vec::new(), proof[..proof.len() - 1].to_vec(), [&proof[..], b"\n"].concat()]) {
        sandbox.write("bad", bad);
        assert_eq!(ask(&sandbox, "verify bad a zz").exits(3).stdout, "");
    }
}

#[test]
fn list_history_changes_and_log() {
    let sandbox = three_versions();
    assert_eq!(ask(&sandbox, "list store").exits(0).stdout, "a\t5\nab\t3\nb\t\nc\t4\n");
    assert_eq!(
        ask(&sandbox, "list store --prefix a --at 2 --json").exits(0).json(),
        [json!({"key": "ab", "value": "3"})]
    );
    assert_eq!(ask(&sandbox, "list store --from ab --to c").exits(0).stdout, "ab\t3\nb\t\n");
    for empty in
        ["list store --from c --to a", "list store --at 0", "list store --prefix ff --hex", "changes store 2 2"]
    {
        assert_eq!(ask(&sandbox, empty).exits(0).stdout, "");
    }

    assert_eq!(ask(&sandbox, "history store a").exits(0).undated(), "1\tset\t1\n2\tremoved\n3\tset\t5\n");
    assert_eq!(
        ask(&sandbox, "history store c --json").exits(0).json(),
        [
            json!({"version": 2, "present": true, "value": "4", "horizon": 0, "time": ask(&sandbox, "log store --json").json()[2]["time"]})
        ]
    );
    ask(&sandbox, "history store never").exits(1);

    let expected = [
        json!({"key": "a", "old": "1", "new": null}),
        json!({"key": "ab", "old": "2", "new": "3"}),
        json!({"key": "c", "old": null, "new": "4"}),
    ];
    assert_eq!(ask(&sandbox, "changes store 1 2 --json").exits(0).json(), expected);
    assert_eq!(ask(&sandbox, "changes store 3 2").exits(0).stdout, "-\ta\t5\n");

    let log = ask(&sandbox, "log store --json").exits(0).json();
    assert_eq!(log.iter().map(|head| head["entries"].as_u64().unwrap()).collect::<Vec<_>>(), [0, 3, 3, 4]);
    let other = dictionary();
    publish(&other, "c,4\nb,\nab,3\na,5\n", "").exits(0);
    assert_eq!(ask(&other, "log store --json").json()[1]["content_digest"], log[3]["content_digest"]);
    assert_ne!(log[2]["content_digest"], log[3]["content_digest"]);
}

#[test]
fn a_long_list_comes_in_pages_and_ends_quietly_in_a_closed_pipe() {
    let sandbox = dictionary();
    publish(&sandbox, &many_rows(25_000, "v"), "").exits(0);
    let mut expected: Vec<_> = (0..25_000).map(|i| format!("key{i}\tv")).collect();
    expected.sort();
    assert!(ask(&sandbox, "list store").exits(0).stdout.lines().eq(&expected));
    let cut = sandbox.shell("set +o pipefail; veriset list store --trust trust | head -n 1").exits(0);
    assert_eq!((&*cut.stdout, &*cut.stderr), ("key0\tv\n", ""));
}

#[test]
fn a_damaged_store_never_gives_a_wrong_answer() {
    let sandbox = dictionary();
    publish(&sandbox, &format!("{}long,{}\n", many_rows(40, "v"), "x".repeat(600)), "").exits(0);
    let rightful = ask(&sandbox, "list store").exits(0).stdout;
    let mut refusals = 0;
    for (path, bytes) in files(&sandbox.path("store")) {
        let flipped = (0..bytes.len()).step_by(67).map(|at| [&bytes[..at], &[!bytes[at]], &bytes[at + 1..]].concat());
        for damaged in flipped.chain([Vec::new(), bytes[..bytes.len() / 2].to_vec()]) {
            std::fs::write(&path, &damaged).unwrap();
            let ran = ask(&sandbox, "list store");
            // A file that is merely cut short is never called forged.
            let allowed = if damaged.len() < bytes.len() { [5, 5] } else { [3, 5] };
            assert!(
                (ran.code == 0 && ran.stdout == rightful) || (allowed.contains(&ran.code) && ran.stdout.is_empty()),
                "{ran:?}"
            );
            refusals += usize::from(ran.code != 0);
        }
        std::fs::write(&path, bytes).unwrap();
    }
    assert!(refusals > 10);
}

#[test]
fn the_ieee_registry() {
    let Some(registry) = shared("data/oui.csv") else { return };
    let sandbox = dictionary();
    std::fs::copy(&registry, sandbox.path("oui.csv")).unwrap();
    sandbox.run("publish store oui.csv --key Assignment --secret key").exits(2).says("--duplicates");
    sandbox.run("publish store oui.csv --key Assignment --duplicates last --secret key").exits(0);

    // Python's csv module is the judge of what the rows are.
    let prepare = "python3 -c \"
import csv, json
rows = list(csv.DictReader(open('oui.csv', newline='', encoding='utf-8')))
table = {row['Assignment']: dict(row) for row in rows}
json.dump(table, open('expected.json', 'w'))
open('keys', 'w').write(''.join(key + '\\n' for key in table))
for row in rows[100::3300]: row['Organization Name'] = 'Edited'
with open('edited.csv', 'w', newline='', encoding='utf-8') as out:
    writer = csv.DictWriter(out, rows[0]); writer.writeheader(); writer.writerows(rows)\"";
    sandbox.shell(prepare).exits(0);
    let size = || files(&sandbox.path("store")).values().map(Vec::len).sum::<usize>();
    let before = size();
    let second =
        sandbox.run("publish store edited.csv --key Assignment --duplicates last --secret key --json").exits(0);
    assert_eq!(second.json()[0]["changed"], 10);
    assert!(size() - before < 100 << 10, "{} bytes", size() - before);
    assert_eq!(ask(&sandbox, "changes store 1 2 --json").exits(0).json().len(), 10);

    let expected: serde_json::Value = serde_json::from_slice(&sandbox.read("expected.json")).unwrap();
    ask(&sandbox, "get store --keys-from keys --at 1 --proof all").exits(0);
    let answers = ask(&sandbox, "verify all --keys-from keys --at 1 --json").exits(0).json();
    assert_eq!(answers.len(), expected.as_object().unwrap().len());
    for answer in answers {
        let row: serde_json::Value = serde_json::from_str(answer["value"].as_str().unwrap()).unwrap();
        assert_eq!(row, expected[answer["key"].as_str().unwrap()]);
    }
}
