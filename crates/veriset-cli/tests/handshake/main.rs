//! `veriset group` and `veriset meet`, as a user runs them.
#![cfg(feature = "handshake")]

#[path = "../common/mod.rs"]
mod common;
mod group;
mod listener;
mod meet;
mod peers;
mod pipe;
mod revocation;
mod secrets;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, ChildStderr, Stdio};
use std::thread;

use common::{Ran, Sandbox};
use serde_json::{Value, json};
use veriset::handshake::{Authority, GroupFolder, Suite};

/// Makes a group's folder on published primes, since finding new ones takes seconds.
fn found(sandbox: &Sandbox, folder: &str, name: &str, suite: Suite) {
    let lines = include_str!("../../../veriset-handshake/src/tests/primes.txt").lines();
    let primes: Vec<_> =
        lines.filter_map(|line| hex::decode(line).ok()).filter(|p| 16 * p.len() == suite.modulus_bits()).collect();
    let authority = Authority::insecure_from_primes(suite, name, &primes[0], &primes[primes.len() - 1]).unwrap();
    GroupFolder::adopt(&sandbox.path(folder), authority).unwrap();
}

/// The groups chess, choir and cards, with credentials such as `alice.chess`. Alice and Bob are in the first two, and
/// Carol is in the last.
fn clubs() -> Sandbox {
    let sandbox = Sandbox::new();
    for (group, members) in [("chess", &["alice", "bob"][..]), ("choir", &["alice", "bob"]), ("cards", &["carol"])] {
        found(&sandbox, group, group, Suite::default());
        for member in members {
            sandbox.run(&format!("group invite {group} {member} -o {member}.{group}")).exits(0);
        }
    }
    sandbox
}

/// A `meet --listen` that runs in the background, with its standard output in the file `listener.out`.
struct Listening<'a> {
    sandbox: &'a Sandbox,
    child: Child,
    stderr: BufReader<ChildStderr>,
    address: String,
}

impl<'a> Listening<'a> {
    fn start(sandbox: &'a Sandbox, arguments: &str, stdin: Stdio) -> Self {
        let line = format!("meet --listen 127.0.0.1:0 {arguments}");
        let mut command = sandbox.command(&line.split_whitespace().collect::<Vec<_>>());
        let stdout = File::create(sandbox.path("listener.out")).unwrap();
        let mut child = command.stdin(stdin).stdout(stdout).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stderr, mut first) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        stderr.read_line(&mut first).unwrap();
        let address = first.trim().strip_prefix("veriset: listening on ").expect(&first).to_owned();
        Self { sandbox, child, stderr, address }
    }

    /// Why it turned the next caller away.
    fn turned_away(&mut self) -> String {
        let mut line = String::new();
        self.stderr.read_line(&mut line).unwrap();
        line.trim().strip_prefix("veriset: turned a caller away: ").expect(&line).to_owned()
    }

    fn finish(mut self) -> Ran {
        let mut stderr = String::new();
        self.stderr.read_to_string(&mut stderr).unwrap();
        let code = self.child.wait().unwrap().code().unwrap_or(-1);
        let mut stdout = Vec::new();
        File::open(self.sandbox.path("listener.out")).unwrap().take(1 << 12).read_to_end(&mut stdout).unwrap();
        Ran { code, stdout: String::from_utf8_lossy(&stdout).into_owned(), stderr }
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        // After `finish` there is nothing left to end.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The results of a listener and of a caller that match.
fn meet(sandbox: &Sandbox, listener: &str, caller: &str) -> [Ran; 2] {
    let listening = Listening::start(sandbox, listener, Stdio::null());
    let caller = sandbox.run(&format!("meet --connect {} {caller}", listening.address));
    assert_ne!(caller.code, 2, "{caller:#?}");
    [listening.finish(), caller]
}

/// The results of two sides that meet over named pipes. The second has a state folder of its own.
fn meet_over_pipes(sandbox: &Sandbox, ours: &str, theirs: &str) -> [Ran; 2] {
    sandbox.shell("rm -f there back; mkfifo there back").exits(0);
    thread::scope(|scope| {
        let other = format!("VERISET_STATE_DIR=other veriset meet {theirs} --stdio < there > back");
        let other = scope.spawn(move || sandbox.shell(&other));
        [sandbox.shell(&format!("veriset meet {ours} --stdio > there < back")), other.join().unwrap()]
    })
}

/// The shared groups, on which both sides must agree.
fn groups(sandbox: &Sandbox, ours: &str, theirs: &str) -> Value {
    let results = meet_over_pipes(sandbox, &format!("{ours} --json"), &format!("{theirs} --json"));
    assert!(results.iter().all(|ran| ran.code < 2), "{results:#?}");
    let [ours, theirs] = results.each_ref().map(|ran| ran.stderr.lines().last().unwrap().parse::<Value>().unwrap());
    assert!(["groups", "group_ids", "key_id"].iter().all(|field| ours[field] == theirs[field]), "{results:#?}");
    assert!(results.iter().all(|ran| ran.code == i32::from(ours["groups"] == json!([]))), "{results:#?}");
    ours["groups"].clone()
}

/// What a relay does to the caller's stream.
#[derive(Clone, Copy)]
enum Fault {
    None,
    Flip(usize),
    Cut(usize),
}

/// A relay to `target` for one connection: its address, and a thread that gives the bytes relayed in each direction.
fn relay(target: &str, fault: Fault) -> (String, thread::JoinHandle<[Vec<u8>; 2]>) {
    let (port, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), target.to_owned());
    let copy = |mut from: &TcpStream, mut to: &TcpStream, fault| {
        let (mut seen, mut buffer) = (Vec::new(), [0; 4096]);
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let start = seen.len();
            seen.extend_from_slice(&buffer[..length]);
            match fault {
                Fault::Flip(at) if (start..seen.len()).contains(&at) => seen[at] ^= 1,
                Fault::Cut(at) => seen.truncate(at),
                _ => {}
            }
            if to.write_all(&seen[start..]).is_err() || seen.len() < start + length {
                break;
            }
        }
        // The other side may have gone already.
        let _ = to.shutdown(Shutdown::Write);
        let _ = std::io::copy(&mut from, &mut std::io::sink());
        seen
    };
    let address = port.local_addr().unwrap().to_string();
    let relaying = thread::spawn(move || {
        let (caller, listener) = (port.accept().unwrap().0, TcpStream::connect(target).unwrap());
        thread::scope(|scope| {
            let back = scope.spawn(|| copy(&listener, &caller, Fault::None));
            [copy(&caller, &listener, fault), back.join().unwrap()]
        })
    });
    (address, relaying)
}
