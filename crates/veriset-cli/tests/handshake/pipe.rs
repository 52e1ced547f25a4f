//! Data after the handshake.

use std::sync::mpsc;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use veriset::handshake::{connect, load_member, meet_over};

use super::*;

/// What a caller with 16 slots sends before its data.
const HANDSHAKE: usize = 7281;

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    StdRng::seed_from_u64(length as u64).fill_bytes(&mut bytes);
    bytes
}

#[test]
fn data_moves_both_ways_at_once_unchanged() {
    let sandbox = clubs();
    for (down, up) in [(0, 0), (1, 65_519), (9_000_001, 8_000_000)] {
        sandbox.write("down", noise(down));
        sandbox.write("up", noise(up));
        let listening = Listening::start(
            &sandbox,
            "alice.chess --pipe --any-member",
            File::open(sandbox.path("down")).unwrap().into(),
        );
        let script =
            format!("cat up | veriset meet bob.chess --pipe --any-member --connect {} > got", listening.address);
        sandbox.shell(&script).exits(0).says("peer: alice\ngroup: chess");
        listening.finish().exits(0).says("peer: bob");
        assert!(sandbox.read("got") == noise(down) && sandbox.read("listener.out") == noise(up));
    }
}

#[test]
fn nothing_is_sent_without_a_match() {
    let sandbox = clubs();
    let mut listening = Listening::start(&sandbox, "alice.chess --pipe --any-member --receive got", Stdio::null());
    let (address, relaying) = relay(&listening.address, Fault::None);
    let carol = sandbox.run_with_input(&format!("meet carol.cards --pipe --any-member --connect {address}"), b"secret");
    assert_eq!(carol.exits(1).says("no shared group").stdout, "");
    assert_eq!((listening.turned_away().as_str(), sandbox.read("listener.out")), ("it did not match", vec![]));
    assert!(relaying.join().unwrap()[0].len() == HANDSHAKE && !sandbox.path("got").exists());
}

#[test]
fn a_cut_or_a_change_is_an_error_on_both_sides() {
    let sandbox = clubs();
    sandbox.write("up", noise(100_000));
    let (second_record, end) = (HANDSHAKE + 65_537, HANDSHAKE + 100_000 + 2 * 18);
    let faults = [
        (Fault::Cut(HANDSHAKE), 5, 0),
        (Fault::Cut(second_record), 5, 65_519),
        (Fault::Cut(second_record + 9), 5, 65_519),
        (Fault::Cut(end), 5, 100_000),
        (Fault::Flip(HANDSHAKE + 9), 3, 0),
        (Fault::Flip(second_record + 9), 3, 65_519),
    ];
    for (fault, code, most) in faults {
        let listening = Listening::start(&sandbox, "alice.chess --pipe --any-member", Stdio::null());
        let (address, relaying) = relay(&listening.address, fault);
        sandbox
            .run(&format!("meet bob.chess --pipe --any-member --send up --connect {address}"))
            .exits(5)
            .says("was cut");
        listening.finish().exits(code).says(if code == 5 { "was cut" } else { "failed authentication" });
        assert!(noise(100_000)[..most].starts_with(&sandbox.read("listener.out")));
        relaying.join().unwrap();
    }
}

#[test]
fn a_peer_that_leaves_or_idles_is_noticed_while_we_wait_for_input() {
    let sandbox = clubs();
    let listening = Listening::start(&sandbox, "alice.chess --pipe --any-member", Stdio::piped());
    sandbox.run(&format!("meet bob.chess --connect {}", listening.address)).exits(0);
    listening.finish().exits(5).says("both sides need --pipe");

    let listening = Listening::start(&sandbox, "alice.chess --pipe --any-member", Stdio::piped());
    let line = format!("meet bob.chess --pipe --any-member --idle-timeout 0.3 --connect {}", listening.address);
    sandbox.run(&line).exits(5).says("no data moved");
    listening.finish().exits(5).says("was cut");
}

/// A stream that passes the first empty record, which ends the data, and blocks on the second, which acknowledges.
struct Clogged {
    stream: std::io::PipeWriter,
    ended: bool,
    freed: mpsc::Receiver<()>,
}

impl Write for Clogged {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if bytes.len() == 18 && std::mem::replace(&mut self.ended, true) {
            return Err(std::io::Error::other(self.freed.recv_timeout(Duration::from_secs(20)).unwrap_err()));
        }
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_peer_that_does_not_take_the_last_acknowledgement_meets_the_idle_timeout() {
    let (sandbox, patience) = (clubs(), Duration::from_secs(60));
    let [alice, bob] =
        ["alice.chess", "bob.chess"].map(|name| load_member(&[sandbox.path(name)], &[""; 0], 1, None).unwrap());
    let [(from_alice, to_bob), (from_bob, to_alice)] = [(); 2].map(|()| std::io::pipe().unwrap());
    let (free, freed) = mpsc::channel();
    let peer =
        thread::spawn(move || meet_over(bob.prepare(), from_alice, to_alice, patience).unwrap().unwrap().close());
    let clogged = Clogged { stream: to_bob, ended: false, freed };
    let session = meet_over(alice.prepare(), from_bob, clogged, patience).unwrap().unwrap();
    let error = session.pipe(std::io::empty(), std::io::sink(), Some(Duration::from_millis(500))).unwrap_err();
    assert_eq!(error.to_string(), "timed out: no data moved in either direction");
    drop(free);
    assert!(peer.join().unwrap().is_err());
}

#[test]
fn the_library_talks_to_the_command() {
    let sandbox = clubs();
    sandbox.write("down", noise(300_000));
    let bob = load_member(&[sandbox.path("bob.chess")], &[""; 0], 4, None).unwrap();
    for read_all in [true, false] {
        let listening = Listening::start(&sandbox, "alice.chess --pipe --any-member --send down", Stdio::null());
        let mut session = connect(bob.prepare(), &listening.address, Duration::from_secs(60)).unwrap().unwrap();
        let mut received = Vec::new();
        session.outgoing.write_all(b"hello").unwrap();
        (&mut session.incoming).take(if read_all { u64::MAX } else { 10 }).read_to_end(&mut received).unwrap();
        assert_eq!((received == noise(300_000), session.close().is_ok()), (read_all, read_all));
        listening.finish().exits(if read_all { 0 } else { 5 });
        assert!(!read_all || sandbox.read("listener.out") == b"hello");
    }
}
