//! A member under another spelling is a member or is refused, and is never absent.

use veriset::accumulator::{ElementList, Folder, Settings};

use super::*;

#[test]
fn a_set_read_in_hexadecimal_is_always_asked_and_changed_in_it() {
    let sandbox = Sandbox::new();
    sandbox.write("serials", "00ff\nABCD\n");
    sandbox.write("more.csv", "serial\n0A0b\n");
    sandbox.run("acc new set serials --format hex --scheme rsa-2048").exits(0);
    for asked in ["00ff", "0x00FF", "--hex 00Ff"] {
        assert!(sandbox.run(&format!("acc prove set {asked} -o witness")).exits(0).stdout.contains("00ff"));
        sandbox.run(&format!("acc verify set/public {asked} --witness witness")).exits(0);
    }
    sandbox.run("acc prove set --elements-from serials -o witness").exits(0);
    sandbox.run("acc prove set 00:ff -o witness").exits(2).says("in hexadecimal");
    sandbox.run_with_input("acc add set -", b"01\nada\n").exits(2).says("line 2").says("in hexadecimal");
    sandbox.run_with_input("acc add set -", b"1f\n1F\n").exits(2).says("line 1 too");
    sandbox.run("acc add set more.csv").exits(0);
    sandbox.run_with_input("acc remove set -", b"abcd\n").exits(0);
    sandbox.run("acc prove set ABCD -o witness").exits(1);
    let set = Folder::open(sandbox.path("set")).unwrap().load().unwrap();
    assert!(set.len() == 2 && set.contains([0, 255]) && set.contains([10, 11]));
    assert_eq!(ElementList::typed_for(set.public(), &["6162"]).unwrap().elements(), [b"ab"]);
}

#[test]
fn one_typed_column_keeps_its_type() {
    let sandbox = Sandbox::new();
    sandbox.write("ports.csv", "port,since\n022,25/12/2001\n");
    sandbox.run("acc new set ports.csv --scheme bloom --columns port --type port=integer --secret key").exits(0);
    sandbox.run_with_input("acc add set - --secret key", b"080\n").exits(0);
    sandbox.run("acc verify set/public 022 22 80 0080 --secret key").exits(0);
    sandbox.run("acc verify set/public --hex 303232 --secret key").exits(0);
    sandbox.run_with_input("acc verify set/public --hex --elements-from - --secret key", b"303232\n").exits(0);
    sandbox.run("acc verify set/public 23 --secret key").exits(1);
    sandbox.run("acc verify set/public ssh --secret key").exits(2).says("type integer");
    sandbox.run("acc remove set ports.csv --columns port --type port=float --secret key").exits(2).says("differently");
    sandbox.run("acc remove set ports.csv --columns port --secret key").exits(0);
    sandbox.run("acc verify set/public 22 --secret key").exits(1);

    sandbox.run("acc new days ports.csv --scheme bloom --columns since --type since=date:dmy").exits(0);
    sandbox.run("acc verify days/public 2001-12-25").exits(0);
    sandbox.run("acc verify days/public 25/12/2001").exits(2).says("type date");

    sandbox.run("acc new text ports.csv --scheme bloom --columns port").exits(0);
    sandbox.run("acc verify text/public --elements-from ports.csv --columns port --type port=integer").exits(2);
}

#[test]
fn a_row_has_the_columns_of_the_set() {
    let sandbox = Sandbox::new();
    sandbox.write("ports.csv", "Name,Port\nhttp,80\n");
    sandbox.write("empty.csv", "Name,Port\n");
    sandbox.write("ports.jsonl", r#"{"name":"http","port":"80"}"#);
    for (set, file) in [("a", "ports.csv"), ("b", "empty.csv"), ("c", "ports.jsonl")] {
        sandbox.run(&format!("acc new {set} {file} --scheme bloom")).exits(0);
        if file == "empty.csv" {
            sandbox.run("acc add b ports.csv").exits(0);
        }
        let ask = |row: &str| sandbox.run(&format!("acc verify {set}/public {row}"));
        ask(r#"{"PORT":"80","name":"http"}"#).exits(0);
        ask(r#"{"port":"81","name":"http"}"#).exits(1);
        for (row, cause) in [
            (r#"{"name":"http","prot":"80"}"#, "no column \"prot\""),
            (r#"{"name":"http"}"#, "lacks the column \"port\""),
            (r#"{"name":"http","port":80}"#, "no integer values in column \"port\""),
            (r#"{"name":"http","port":null}"#, "no null values"),
        ] {
            ask(row).exits(2).says(cause).says("\"port\" (text)");
            sandbox.run_with_input(&format!("acc add {set} - --format jsonl"), row.as_bytes()).exits(2).says(cause);
        }
    }

    sandbox.run("acc new exact ports.csv --scheme bloom --exact").exits(0);
    sandbox.run(r#"acc verify exact/public {"Name":"http","Port":"80"}"#).exits(0);
    sandbox.run(r#"acc verify exact/public {"name":"http","port":"80"}"#).exits(2);

    sandbox.write("mixed.jsonl", "{\"id\":1,\"why\":\"lost\"}\n{\"id\":2}\n");
    sandbox.run("acc new mixed mixed.jsonl --scheme bloom").exits(0);
    sandbox.run(r#"acc verify mixed/public {"id":2} --elements-from mixed.jsonl"#).exits(0);
    for row in [r#"{"id":"2"}"#, r#"{"id":2.0}"#, r#"{"why":"lost"}"#] {
        sandbox.run(&format!("acc verify mixed/public {row}")).exits(2);
    }
}

#[test]
fn a_note_is_decoded_strictly() {
    let set = Settings::new("rsa-2048".parse().unwrap()).build(&["a"], None, &()).unwrap();
    let ask = |note: &[u8]| {
        ElementList::typed_for(set.clone().with_note(note).public(), &["61"]).map(ElementList::into_elements)
    };
    let hex = [1, 0, 0, 0, 0, 0, 0, 0, 2, 1, 0, 1];
    assert_eq!(ask(&hex).unwrap(), [b"a"]);
    assert!((1..hex.len()).all(|length| ask(&hex[..length]).is_err()));
    assert!([&[1, 0][..], &[0], &[3], &[5]].iter().all(|end| ask(&[&hex[..11], end].concat()).is_err()));
    assert!(ask(&[2]).unwrap_err().to_string().contains("newer"));
}
