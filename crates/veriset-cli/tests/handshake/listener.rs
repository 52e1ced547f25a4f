//! Whom a listener waits for, and for how long.

use super::*;

#[test]
fn a_document_goes_to_the_named_peer_whoever_calls_first() {
    let sandbox = clubs();
    sandbox.shell("veriset group invite chess dave -o dave.chess; echo 'for bob' > document").exits(0);
    let document = File::open(sandbox.path("document")).unwrap().into();
    let mut listening = Listening::start(&sandbox, "alice.chess --pipe --peer bob --timeout 10m", document);
    let address = listening.address.clone();
    let call = |arguments: &str| sandbox.run(&format!("meet {arguments} --pipe --connect {address}"));

    for other in ["dave.chess --peer alice", "carol.cards --any-member", "bob.chess --peer dave"] {
        assert_eq!(call(other).exits(1).stdout, "");
        assert_eq!(listening.turned_away(), "it did not match");
    }
    TcpStream::connect(&address).unwrap().write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    listening.turned_away();
    // More silent connections than it holds at once.
    let silent: Vec<_> = (0..100).map(|_| TcpStream::connect(&address).unwrap()).collect();
    assert_eq!(call("bob.chess --peer alice").exits(0).stdout, "for bob\n");
    listening.finish().exits(0).says("peer: bob");
    drop(silent);
}

#[test]
fn a_listener_that_meets_only_strangers_ends_with_no_shared_group() {
    let sandbox = clubs();
    let listening = Listening::start(&sandbox, "alice.chess", Stdio::null());
    sandbox.run(&format!("meet carol.cards --connect {}", listening.address)).exits(1);
    assert_eq!(listening.finish().exits(1).says("turned a caller away").stdout, "no shared group\n");
}

#[test]
fn a_listener_that_nobody_calls_ends_at_its_timeout() {
    clubs().run("meet alice.chess --listen 127.0.0.1:0 --timeout 0.2").exits(5).says("timed out");
}

#[test]
fn a_waiting_listener_applies_a_list_that_another_run_was_given() {
    let sandbox = clubs();
    let mut listening = Listening::start(&sandbox, "alice.chess", Stdio::null());
    sandbox.run("group revoke chess bob -o list").exits(0);
    sandbox.run("meet alice.chess --stdio --revoked list").exits(5);
    sandbox.run(&format!("meet bob.chess --connect {}", listening.address)).exits(1);
    assert_eq!(listening.turned_away(), "it did not match");
}

#[test]
fn a_list_that_expires_while_we_listen_is_stale() {
    let sandbox = clubs();
    sandbox.run("group renew chess -o list --valid-for 4s").exits(0);
    let listening = Listening::start(&sandbox, "alice.chess --revoked list", Stdio::null());
    thread::sleep(std::time::Duration::from_secs(4));
    sandbox.run(&format!("meet bob.chess --connect {}", listening.address)).exits(1);
    listening.finish().exits(4).says("has expired");
}
