//! Meetings of honest peers, and what is refused before one.

use veriset::handshake::write_credential;

use super::*;

#[test]
fn both_sides_print_the_peer_and_the_shared_groups() {
    let sandbox = clubs();
    let [alice, bob] =
        meet(&sandbox, "alice.choir alice.chess", "bob.chess bob.choir --slots 3").map(|ran| ran.exits(0));
    assert!(alice.stdout.starts_with("peer: bob\ngroup: chess\ngroup: choir\nkey id: "), "{alice:?}");
    assert_eq!(alice.stdout.replace("bob", "alice"), bob.stdout);
    assert_ne!(meet(&sandbox, "alice.choir alice.chess", "bob.chess bob.choir")[0].stdout, alice.stdout);

    let [alice, carol] = meet_over_pipes(&sandbox, "alice.chess", "carol.cards --json").map(|ran| ran.exits(1));
    assert_eq!(alice.stderr, "no shared group\n");
    let nothing = json!({"peer": null, "groups": [], "group_ids": [], "key_id": null});
    assert_eq!(carol.stderr.parse::<Value>().unwrap(), nothing);
    assert_eq!(groups(&sandbox, "alice.chess", "alice.chess"), json!([]));
}

#[test]
fn a_hundred_groups_each_share_exactly_three_then_talk_and_lose_a_revoked_one() {
    let (sandbox, mut files) = (Sandbox::new(), [String::new(), String::new()]);
    for i in 0..197 {
        found(&sandbox, &format!("g{i}"), &format!("g{i}"), Suite::default());
        let folder = GroupFolder::open(sandbox.path(&format!("g{i}"))).unwrap();
        for (side, name) in [(0, "alice"), (1, "bob")].into_iter().filter(|(side, _)| [i < 100, i >= 97][*side]) {
            write_credential(sandbox.path(&format!("{name}.{i}")), &folder.invite(&name.parse().unwrap()).unwrap())
                .unwrap();
            files[side] += &format!(" {name}.{i}");
        }
    }
    sandbox.run(&format!("meet --connect 127.0.0.1:9 {}", files[0])).exits(2).says("--slots 128");
    let [alice, bob] = files.map(|files| format!("{files} --slots 128"));
    assert_eq!(groups(&sandbox, &alice, &bob), json!(["g97", "g98", "g99"]));
    let bytes = std::env::var("VERISET_TEST_PIPE_BYTES").unwrap_or("3000000".into());
    let listening = Listening::start(&sandbox, &format!("{alice} --pipe --any-member"), Stdio::null());
    let send = format!(
        "head -c {bytes} /dev/urandom | tee sent | veriset meet {bob} --pipe --any-member --connect {}",
        listening.address
    );
    sandbox.shell(&send).exits(0);
    listening.finish().exits(0);
    sandbox.shell(&format!("cmp sent listener.out; test $(wc -c < sent) = {bytes}")).exits(0);

    sandbox.run("group revoke g98 bob -o list").exits(0);
    assert_eq!(groups(&sandbox, &format!("{alice} --revoked list"), &bob), json!(["g97", "g99"]));
}

#[test]
fn groups_of_one_name_are_told_apart() {
    let sandbox = clubs();
    found(&sandbox, "twin", "chess", Suite::default());
    let id = sandbox.run("group invite twin bob -o bob.twin --json").exits(0).json()[0]["group_id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(groups(&sandbox, "alice.chess", "bob.twin"), json!([]));
    sandbox.run("group invite twin alice -o alice.twin").exits(0);
    let [alice, bob] = meet(&sandbox, "alice.chess alice.twin", "bob.twin");
    assert!(alice.stdout.contains(&format!("group: chess ({id})\n")) && bob.stdout.contains("group: chess\n"));
}

#[test]
fn standard_streams_meet_each_other_and_sockets() {
    let sandbox = clubs();
    let script = "mkfifo there back; printf ping > ping
        veriset meet alice.chess --stdio --json --pipe --any-member --send ping --receive /dev/null 2> alice.log > there < back &
        veriset meet bob.chess --stdio --pipe --any-member --send /dev/null --receive got < there > back; wait $!";
    sandbox.shell(script).exits(0).says("peer: alice");
    assert_eq!(serde_json::from_slice::<Value>(&sandbox.read("alice.log")).unwrap()["groups"], json!(["chess"]));
    assert_eq!(sandbox.read("got"), b"ping");

    let listening = Listening::start(&sandbox, "alice.chess", Stdio::null());
    let script = format!("veriset meet bob.chess --stdio <> /dev/tcp/{} >&0", listening.address.replace(':', "/"));
    sandbox.shell(&script).exits(0).says("peer: alice");
    listening.finish().exits(0);
}

#[test]
fn bad_input_is_refused_before_any_connection() {
    let sandbox = clubs();
    found(&sandbox, "small", "small", Suite::LEVEL_112);
    sandbox.run("group invite small alice -o alice.small").exits(0);
    sandbox.run("group renew choir -o choir.list").exits(0);
    let text = String::from_utf8(sandbox.read("alice.chess")).unwrap();
    sandbox.write("renamed", text.replace("alice", "admin"));
    sandbox.write("short", &text[..200]);
    sandbox.write("newer", text.replacen(" 1", " 3", 1));
    File::create(sandbox.path("huge")).unwrap().set_len(6 << 30).unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap();
    let cases = [
        ("alice.chess bob.choir", "bob.choir: this credential is for the pseudonym \"bob\""),
        ("alice.chess alice.small", "suite 112"),
        ("alice.chess alice.chess", "a second credential"),
        ("renamed", "renamed: damaged credential"),
        ("short", "short: damaged credential: line 5"),
        ("newer", "format version 3"),
        ("huge", "larger than the limit"),
        ("chess/key", "not a credential"),
        ("alice.chess --revoked huge", "larger than the limit"),
        ("alice.chess --pipe", "--peer NAME, or --any-member"),
        ("alice.chess --peer bob --any-member", "cannot be used with"),
        ("missing", "missing: "),
        ("alice.chess alice.choir --slots 1", "--slots"),
        ("alice.chess --slots 0", "--slots"),
        ("alice.chess --slots 1000000", "--slots"),
        ("alice.chess --revoked choir.list", "another group"),
        ("alice.chess --revoked alice.choir", "not a revocation list"),
        ("- --pipe --any-member", "standard input"),
        ("alice.chess --pipe --any-member --receive alice.choir", "already exists"),
        ("alice.chess --pipe --any-member --receive missing/file", "does not exist"),
        ("alice.chess --pipe --any-member --send chess", "directory"),
        ("alice.chess --stdio", "cannot be used with"),
    ];
    for (arguments, message) in cases {
        sandbox.run(&format!("meet --connect {} {arguments}", port.local_addr().unwrap())).exits(2).says(message);
    }
    port.set_nonblocking(true).unwrap();
    assert!(port.accept().is_err());
    sandbox.run("meet alice.chess").exits(2);
    sandbox.run("meet alice.chess --connect 7300").exits(2).says("HOST:PORT");
    sandbox.run("meet alice.chess --stdio --pipe --any-member").exits(2).says("--send");
    sandbox.run(&format!("meet alice.chess --listen {}", port.local_addr().unwrap())).exits(5).says("cannot listen");
}

#[test]
fn files_that_went_through_powershell_still_work() {
    let sandbox = clubs();
    sandbox.run("group revoke chess bob -o list").exits(0);
    for name in ["alice.chess", "list"] {
        let text = format!("\u{feff}{}\r\n", String::from_utf8(sandbox.read(name)).unwrap().replace('\n', "\r\n"));
        sandbox.write(name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    assert_eq!(groups(&sandbox, "alice.chess alice.choir --revoked list", "bob.chess bob.choir"), json!(["choir"]));
}
