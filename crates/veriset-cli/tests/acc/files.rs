//! What the commands read and write, good and bad.

use serde_json::json;

use super::*;

#[test]
fn a_refused_new_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("names", "a\nb\n");
    sandbox.write("twice", "a\nb\na\n");
    sandbox.write("junk", "not a secret");
    for (rest, cause) in [
        ("twice --scheme rsa --secret key", "line 3"),
        ("missing --scheme bloom --secret key", "missing"),
        ("names --scheme bilinear --capacity 1 --secret key", "capacity of 1"),
        ("names --scheme bilinear-kzg --capacity 4096", "capacity of 4095"),
        ("names --scheme bloom --capacity 99999999999999", "capacity"),
        ("names --scheme bloom --error-bits 64", "error bits"),
        ("names --scheme rsa --error-bits 128", "has no --error-bits"),
        ("names --scheme rsa-2048 --secret key", "has no secret"),
        ("names --scheme bloom --secret junk", "not an accumulator's secret"),
        ("names --scheme bloom --secret nowhere/key", "no such folder"),
        ("names --scheme bilinear-kzg --powers junk", "junk"),
        ("names --scheme ecc", "possible values"),
    ] {
        sandbox.run(&format!("acc new set {rest}")).exits(2).says(cause);
        assert!(!sandbox.path("set").exists() && !sandbox.path("key").exists());
    }
}

#[test]
fn altered_files_are_refused() {
    let sandbox = with_set("bilinear", "--secret key");
    sandbox.shell("echo alan | veriset acc add set -; veriset acc prove set ada -o witness").exits(0);
    let (verify, add) = ("acc verify set/public ada --witness witness", "acc remove set names");
    for (file, command, code) in [
        ("witness", verify, 3),
        ("set/public", verify, 2),
        ("set/public", add, 2),
        ("set/state", add, 2),
        ("set/changes", add, 2),
        ("set/changes", "acc update witness --changes set/changes -o new", 3),
    ] {
        flip(&sandbox, file, 40);
        let before = snapshot(&sandbox);
        sandbox.run(command).exits(code).says(file);
        assert_eq!(snapshot(&sandbox), before);
        flip(&sandbox, file, 40);
    }
    sandbox.run("acc prove set ada -o key").exits(2);
    sandbox.run("acc prove set ada -o set/public").exits(2);
    sandbox.run("acc prove names ada -o witness").exits(2).says("not an accumulator's folder");
    sandbox.run(verify).exits(0);

    sandbox.run("acc prove set --all -o all").exits(0);
    let line = String::from_utf8(sandbox.read("all")).unwrap().lines().next().unwrap().to_owned();
    sandbox.write("witness", format!("\u{feff}{line}\r\n"));
    sandbox.run(verify).exits(0);
    let edited = [(":1,", ":2,"), (":1,", ":0,"), (":1,", ":1,\"more\":1,"), ("witness", "proof"), ("}", "")];
    for bad in edited.map(|(from, to)| line.replace(from, to)).into_iter().chain(["".into(), "VSAW".into()]) {
        sandbox.write("witness", bad);
        sandbox.run(verify).exits(3);
    }
}

#[test]
fn a_witness_replaces_only_a_witness() {
    let sandbox = with_set("bilinear", "--secret key");
    sandbox.write("marked", ["\u{feff}".as_bytes(), sandbox.read("key").as_slice()].concat());
    sandbox.write("author", "VERISET-AUTHOR-SECRET-1");
    for file in ["marked", "author", "names", "set/state"] {
        let before = sandbox.read(file);
        sandbox.run(&format!("acc prove set ada -o {file}")).exits(2).says("holds no witness");
        assert_eq!(sandbox.read(file), before);
    }
    sandbox.write("witness", "");
    for what in ["ada", "--all", "ada"] {
        sandbox.run(&format!("acc prove set {what} -o witness")).exits(0);
    }
}

#[test]
fn a_folder_keeps_its_names_for_itself() {
    let sandbox = with_set("bilinear", "--secret key");
    sandbox.run("acc prove set ada -o set/witness").exits(0);
    sandbox.shell("echo alan | veriset acc add set -; mv set/changes log; mkdir made").exits(0);
    let before = snapshot(&sandbox);
    for name in ["changes", "lock", "public.next", "changes.next", "State.next"] {
        for command in [
            format!("acc prove set ada -o set/{name}"),
            format!("acc update set/witness --changes log -o made/../set/{name}"),
            format!("acc add set set/{name}"),
            format!("acc new made ./made/{name} --scheme bloom"),
        ] {
            sandbox.run(&command).exits(2).says("keeps this name");
        }
    }
    assert_eq!(snapshot(&sandbox), before);
    assert!(!sandbox.path("fresh").exists() && fs::read_dir(sandbox.path("made")).unwrap().next().is_none());
    sandbox.run("acc prove set ada -o changes").exits(0);

    sandbox.write("made/public.next", sandbox.read("key"));
    sandbox.run("acc new made names --scheme bloom").exits(2).says("a secret");
    assert_eq!(sandbox.read("made/public.next"), sandbox.read("key"));
}

#[test]
fn a_witness_passes_through_a_pipe() {
    let script = "veriset acc prove set ada -o - --secret key | veriset acc verify set/public ada --witness -";
    with_set("bilinear", "--secret key").shell(script).exits(0);
}

#[test]
fn a_verifier_spells_elements_as_the_keeper_did() {
    let sandbox = Sandbox::new();
    sandbox.write("ports.csv", "name,port\r\nssh,022\r\ncaf\u{e9},80\r\n");
    sandbox.write("bytes", "00ff\n");
    sandbox.run("acc new column ports.csv --scheme bloom --columns name --normalize nfc").exits(0);
    sandbox.run_with_input("acc add column -", "the\u{301}\n".as_bytes()).exits(0);
    sandbox.run("acc verify column/public ssh cafe\u{301} th\u{e9}").exits(0);
    sandbox.run("acc verify column/public name").exits(1);

    sandbox.run("acc new rows ports.csv --scheme bloom --type port=integer").exits(0);
    sandbox.run(r#"acc verify rows/public {"port":22,"name":"ssh"} --elements-from ports.csv"#).exits(0);
    sandbox.run(r#"acc verify rows/public {"port":23,"name":"ssh"}"#).exits(1);
    sandbox.run("acc verify rows/public ssh").exits(2).says("JSON object");
    sandbox.run("acc add column ports.csv").exits(2).says("read differently");

    sandbox.run("acc new raw bytes --format hex --scheme rsa-2048").exits(0);
    sandbox.run("acc prove raw --all -o all").exits(0);
    sandbox.run("acc verify raw/public --hex 00FF --witness all").exits(0);
}

#[test]
fn blank_lines_are_skipped_and_stray_spaces_are_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.write("names", "ada\n\ngrace \n  \n");
    sandbox
        .run("acc new set names --scheme bloom")
        .exits(0)
        .says("skipped: 2")
        .says("line 3: \"grace \" starts or ends");
    sandbox.run("acc new exact names --scheme bloom --exact").exits(0);
    sandbox.shell("veriset acc verify set/public ''").exits(1);
    sandbox.shell("veriset acc verify exact/public '' 'grace '").exits(0);
}

#[test]
fn imported_powers_are_checked() {
    // An accumulator's own set-up supplies the powers: those of G2 from its public file, and those of G1 as the aid
    // that it publishes for adding to an empty set.
    let sandbox = Sandbox::new();
    sandbox.write("names", "a\nb\nc\n");
    let script = "veriset acc new own - --scheme bilinear --subset-limit 2 --secret key; veriset acc add own names";
    sandbox.shell(script).exits(0);
    let g1: Vec<String> = sandbox.read("own/changes")[159..][..3 * 48].chunks(48).map(hex::encode).collect();
    let g2 = sandbox.read("own/public")[14..][..2 * 96].chunks(96).map(hex::encode).collect::<Vec<_>>();
    let g2 = [format!("0x{G2}"), g2[0].clone(), g2[1].clone()];

    sandbox.write("powers.json", json!({ "g1_monomial": [&g1[0], &g1[2], &g1[1]], "g2_monomial": g2 }).to_string());
    let new = "acc new set - --scheme bilinear-kzg --powers powers.json";
    sandbox.run_with_input(new, b"a\nb\n").exits(2).says("not successive");
    sandbox.write("powers.json", json!({ "g1_monomial": g1, "g2_monomial": g2 }).to_string());
    sandbox.run_with_input(new, b"a\nb\nc\n").exits(2).says("capacity of 2");
    sandbox.run_with_input(new, b"a\nb\n").exits(0);
    sandbox.shell("veriset acc prove set a b --compact -o w; veriset acc verify set/public a b --witness w").exits(0);
    assert!(sandbox.run("acc info set/public").stdout.contains("imported"));
}

/// The generator of G2.
const G2: &str = "\
93e02b6052719f607dacd3a088274f65596bd0d09920b61ab5da61bbdc7f5049334cf11213945d57e5ac7d055d042b7e\
024aa2b2f08f0a91260805272dc51051c6e47ad4fa403b02b4510b647ae3d1770bac0326a805bbefd48056c8c121bdb8";

#[cfg(target_os = "linux")]
#[test]
fn a_huge_file_of_another_kind_is_refused_unread() {
    let sandbox = with_set("bilinear", "--secret key");
    sandbox.shell("veriset acc prove set ada -o witness; veriset acc remove set - <<< grace").exits(0);
    let limited = |command: &str| sandbox.shell(&format!("ulimit -v 400000; veriset acc {command} --threads 1"));
    for size in ["500M", "6G"] {
        sandbox
            .shell(&format!("truncate -s {size} zeros; cp -r set {size}; cp --sparse=always zeros {size}/state"))
            .exits(0);
        for command in [
            "info zeros",
            "verify zeros ada",
            "verify set/public ada --witness zeros",
            "update zeros --changes set/changes -o new",
            "update witness --changes zeros -o new",
            "new other names --scheme bilinear-kzg --powers zeros",
            &format!("prove {size} ada -o new"),
        ] {
            let ran = limited(command);
            assert!(
                matches!(ran.code, 2 | 3) && ["not a", "larger than"].iter().any(|cause| ran.stderr.contains(cause)),
                "{ran:?}"
            );
        }
    }
    limited("info - < /dev/zero").exits(2).says("not an accumulator's public value");
    sandbox.shell("truncate -s 500M witness").exits(0);
    limited("verify set/public ada --witness witness").exits(3).says("larger than any witness");
}

#[test]
fn an_element_cannot_pass_for_a_line_of_the_answer() {
    let sandbox = with_set("bloom", "");
    let ran = sandbox.shell(r"veriset acc verify set/public $'alan\nmember\troot'").exits(1);
    assert_eq!(ran.stdout, "absent\talan\\nmember\\troot\n");
}

#[test]
fn a_set_made_without_columns_takes_those_of_its_first_rows() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.jsonl", "");
    sandbox.write("rows.jsonl", r#"{"port":"80"}"#);
    for (set, scheme) in [("keyed", "bloom"), ("plain", "bilinear")] {
        let run = |command: &str| sandbox.run(&format!("acc {} --secret {set}.key", command.replace('@', set)));
        run(&format!("new @ empty.jsonl --scheme {scheme}")).exits(0);
        run(r#"prove @ {"port":"22"} -o witness"#).exits(1);
        run("add @ rows.jsonl").exits(0);
        sandbox.run(&format!("acc update witness --changes {set}/changes -o witness")).exits(0);
        run(r#"verify @/public {"port":"22"} --witness witness"#).exits(1);
        run(r#"prove @ {"port":"80"} -o witness"#).exits(0);
        for misspelled in [r#"{"port":80}"#, r#"{"prot":"80"}"#] {
            run(&format!("prove @ {misspelled} -o witness")).exits(2).says("not spelled");
        }
    }
}

#[test]
fn the_manuals_example_runs() {
    let manual = include_str!("../../../../docs/accumulators.md");
    let script = manual.split("```sh").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(Sandbox::new().shell(script).exits(0).stdout.matches("member\tada\n").count(), 3);
}
