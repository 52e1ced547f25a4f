//! Peers and relays that misbehave, played by the test itself on loopback.

use std::time::Duration;

use super::*;

/// The greeting of a peer that wants to initiate.
fn greeting(version: u8, suite: u8) -> Vec<u8> {
    [&b"veriset meet"[..], &[version, suite, 9], &[0; 32]].concat()
}

/// Lets `peer` answer a caller, and keeps the connection open until the caller has ended.
fn against(sandbox: &Sandbox, options: &str, peer: impl FnOnce(&mut TcpStream) -> std::io::Result<()>) -> Ran {
    let port = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!("meet alice.chess {options} --connect {}", port.local_addr().unwrap());
    let ran = thread::scope(|scope| {
        let caller = scope.spawn(|| sandbox.run(&line));
        let mut socket = port.accept().unwrap().0;
        // The caller is meant to hang up on it.
        let _ = peer(&mut socket);
        caller.join().unwrap()
    });
    assert_eq!(ran.stdout, "");
    ran
}

#[test]
fn a_peer_that_stalls_or_drips_meets_the_timeout() {
    let sandbox = clubs();
    against(&sandbox, "--timeout 0.3", |_| Ok(())).exits(5).says("timed out");
    let drip = |socket: &mut TcpStream| {
        socket.write_all(&[greeting(2, 128), 100_000u32.to_be_bytes().to_vec()].concat())?;
        loop {
            socket.write_all(&[1])?;
            thread::sleep(Duration::from_millis(20));
        }
    };
    against(&sandbox, "--timeout 300ms", drip).exits(5).says("timed out");
    sandbox.shell("mkfifo silent; veriset meet alice.chess --stdio --timeout 0.3 <> silent").exits(5).says("timed out");
    sandbox.run("meet alice.chess --timeout 0.3 --connect 127.0.0.1:9").exits(5).says("cannot connect");
}

#[test]
fn garbage_floods_and_echoes_get_a_clear_error() {
    let sandbox = clubs();
    let framed = |message: &[u8]| [&greeting(2, 128)[..], &(message.len() as u32).to_be_bytes(), message].concat();
    let cases = [
        (b"GET / HTTP/1.1\r\n".to_vec(), 3, "other than a Veriset handshake"),
        (greeting(3, 128), 5, "version 3"),
        (greeting(2, 112), 2, "suite 112"),
        ([greeting(2, 128), vec![0xff; 4]].concat(), 3, "the limit is"),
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
fn the_wire_is_the_same_size_whatever_is_held_and_names_no_group_and_no_member() {
    let sandbox = clubs();
    let sizes = [("bob.chess bob.choir", 0), ("bob.chess", 0), ("carol.cards", 1)].map(|(caller, code)| {
        let listening = Listening::start(&sandbox, "alice.chess alice.choir", Stdio::null());
        let (address, relaying) = relay(&listening.address, Fault::None);
        sandbox.run(&format!("meet {caller} --connect {address}")).exits(code);
        let streams = relaying.join().unwrap();
        for name in [&b"chess"[..], b"alice", b"bob\0\0", b"carol", &[0; 16]] {
            assert!(streams.iter().all(|stream| !stream.windows(name.len()).any(|window| window == name)));
        }
        streams.map(|stream| stream.len())
    });
    assert_eq!(sizes, [[7281, 7281]; 3]);
}

#[test]
fn tampering_looks_like_no_shared_group() {
    let sandbox = clubs();
    // In the greeting's share, the pseudonym and its padding, the share, the numbers, the tags, and the Noise message.
    for position in [20, 58, 106, 122, 154, 3000, 7048, 7248, 7280] {
        let mut listening = Listening::start(&sandbox, "alice.chess", Stdio::null());
        let (address, relaying) = relay(&listening.address, Fault::Flip(position));
        assert_eq!(sandbox.run(&format!("meet bob.chess --connect {address}")).exits(1).stdout, "no shared group\n");
        assert_eq!(listening.turned_away(), "it did not match");
        relaying.join().unwrap();
    }
}
