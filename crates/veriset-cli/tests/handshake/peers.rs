//! Peers and relays that misbehave, played by the test itself on loopback.

use std::time::Duration;

use super::*;

/// The greeting of a peer that wants to initiate.
fn greeting(version: u8, suite: u8) -> Vec<u8> {
    [&b"veriset meet"[..], &[version, suite, 9], &[0; 16]].concat()
}

/// Lets `peer` at a listener, and keeps the connection open until the listener has ended.
fn against(sandbox: &Sandbox, options: &str, peer: impl FnOnce(&mut TcpStream) -> std::io::Result<()>) -> Ran {
    let listening = Listening::start(sandbox, &format!("alice.chess {options}"), Stdio::null());
    let mut socket = TcpStream::connect(&listening.address).unwrap();
    // The listener is meant to hang up on it.
    let _ = peer(&mut socket);
    let ran = listening.finish();
    assert_eq!(ran.stdout, "");
    ran
}

#[test]
fn a_peer_that_stalls_or_drips_meets_the_timeout() {
    let sandbox = clubs();
    against(&sandbox, "--timeout 0.3", |_| Ok(())).exits(5).says("timed out");
    let drip = |socket: &mut TcpStream| {
        socket.write_all(&[greeting(1, 128), 100_000u32.to_be_bytes().to_vec()].concat())?;
        loop {
            socket.write_all(&[1])?;
            thread::sleep(Duration::from_millis(20));
        }
    };
    against(&sandbox, "--timeout 300ms", drip).exits(5).says("timed out");
    sandbox.shell("mkfifo silent; veriset meet alice.chess --stdio --timeout 0.3 <> silent").exits(5).says("timed out");

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!("meet alice.chess --timeout 0.3 --connect {}", silent.local_addr().unwrap());
    sandbox.run(&line).exits(5).says("timed out");
    sandbox.run("meet alice.chess --timeout 0.3 --connect 127.0.0.1:9").exits(5).says("cannot connect");
}

#[test]
fn garbage_floods_and_echoes_get_a_clear_error() {
    let sandbox = clubs();
    let framed = |message: &[u8]| [&greeting(1, 128)[..], &(message.len() as u32).to_be_bytes(), message].concat();
    let cases = [
        (b"GET / HTTP/1.1\r\n".to_vec(), 3, "other than a Veriset handshake"),
        (greeting(2, 128), 5, "version 2"),
        (greeting(1, 112), 2, "suite 112"),
        ([greeting(1, 128), vec![0xff; 4]].concat(), 3, "the limit is"),
        (framed(&[&[1, 1, 128][..], &1_000_000u32.to_be_bytes()].concat()), 3, "claims 1000000 slots"),
        (framed(&[1, 1, 128, 0, 0, 0, 1, 7]), 3, "wrong length"),
        (framed(&[1, 3, 128]), 3, "out of turn"),
    ];
    for (opening, code, message) in cases {
        let flood = |socket: &mut TcpStream| {
            socket.write_all(&opening)?;
            std::io::copy(&mut std::io::repeat(0xaa).take(1 << 22), socket).map(drop)
        };
        against(&sandbox, "", flood).exits(code).says(message);
    }
    against(&sandbox, "", |socket| std::io::copy(&mut &*socket, &mut &*socket).map(drop)).exits(3).says("echoes");
    against(&sandbox, "", |socket| socket.shutdown(Shutdown::Write)).exits(5).says("closed the connection");
}

#[test]
fn the_wire_is_the_same_size_whatever_is_held_and_names_no_group() {
    let sandbox = clubs();
    let sizes = [("bob.chess bob.choir", 0), ("bob.chess", 0), ("carol.cards", 1)].map(|(caller, code)| {
        let listening = Listening::start(&sandbox, "alice.chess alice.choir", Stdio::null());
        let (address, relaying) = relay(&listening.address, Fault::None);
        sandbox.run(&format!("meet {caller} --connect {address}")).exits(code);
        listening.finish().exits(code);
        let streams = relaying.join().unwrap();
        assert!(streams.iter().all(|stream| !stream.windows(5).any(|window| window == b"chess")));
        streams.map(|stream| stream.len())
    });
    assert_eq!(sizes, [[7265, 7265]; 3]);
}

#[test]
fn tampering_looks_like_no_shared_group() {
    let sandbox = clubs();
    // In the greeting's random bytes, the pseudonym and its padding, the share, the numbers, the tags, and the Noise message.
    for position in [20, 42, 90, 106, 138, 3000, 7032, 7232, 7264] {
        let listening = Listening::start(&sandbox, "alice.chess", Stdio::null());
        let (address, relaying) = relay(&listening.address, Fault::Flip(position));
        for ran in [sandbox.run(&format!("meet bob.chess --connect {address}")), listening.finish()] {
            assert_eq!(ran.exits(1).stdout, "no shared group\n");
        }
        relaying.join().unwrap();
    }
}
