//! The handshake's messages, its framing on a stream, the channel's records, and IHME encodings.

#![no_main]

use std::io::{self, Cursor, Write};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use veriset::handshake::{Confirmed, HandshakeError, Member, meet_over};
use veriset_fuzz::groups::{GROUPS, NAMES, pseudonym};
use veriset_fuzz::{Input, choices, target};
use veriset_handshake::ihme::{self, Encoding, F80, F112, F128, F192, F256, Field};

target! {
    // A meeting runs on a thread of its own, which needs a pool to hand its work to.
    @first rayon::ThreadPoolBuilder::new().num_threads(1).build_global().unwrap();
    messages: choices(&[PAIRS.len(), 4]),
    channel: choices(&[4]),
    stream: choices(&[2]),
    encoding: choices(&[5]),
}

/// A suite, and each side's groups and slots.
type Pair = (usize, [(&'static [usize], usize); 2]);

const PAIRS: [Pair; 6] = [
    (0, [(&[0], 1), (&[0], 1)]),
    (0, [(&[0, 1], 2), (&[1, 2], 3)]),
    (0, [(&[0, 1], 2), (&[0, 1], 2)]),
    (0, [(&[0], 1), (&[1], 2)]),
    (1, [(&[0], 1), (&[0], 2)]),
    (2, [(&[0], 1), (&[0], 1)]),
];

static MEMBERS: LazyLock<[[Member; 2]; PAIRS.len()]> = LazyLock::new(|| {
    PAIRS.map(|(suite, [alice, bob])| {
        [("alice", alice), ("bob", bob)].map(|(name, (groups, slots))| {
            let invite = |&group: &usize| GROUPS[suite][group].invite(&pseudonym(name)).unwrap();
            Member::new(&groups.iter().map(invite).collect::<Vec<_>>(), &[], slots).unwrap()
        })
    })
});

/// Nobody who has seen a changed message finds a match, and everybody else finds exactly the shared groups.
fn messages(input: &mut Input<'_>) -> Option<()> {
    let (pair, first_edited) = (input.below(PAIRS.len()), input.below(4));
    let (mut seen, mut changed) = (Vec::<Vec<u8>>::new(), Vec::new());
    let outcome = shake(pair, |honest| {
        let donor = seen.last().unwrap_or(&honest);
        let sent = if seen.len() < first_edited { honest.clone() } else { input.edit(&honest, donor) };
        changed.push(sent != honest);
        seen.push(honest);
        sent
    });
    assert!(outcome.is_ok() || changed.contains(&true));
    let [(alice, _), (bob, _)] = PAIRS[pair].1;
    let shared: Vec<_> = alice.iter().filter(|group| bob.contains(group)).map(|&group| NAMES[group]).collect();
    for ((result, peer), heard) in outcome.ok()?.iter().zip(["bob", "alice"]).zip([4, 3]) {
        assert_eq!(result.is_some(), !shared.is_empty() && !changed[..heard].contains(&true));
        if let Some(Confirmed { peer: found, .. }) = result {
            assert_eq!(found.groups().iter().map(|group| group.name()).collect::<Vec<_>>(), shared);
            assert_eq!(found.pseudonym().as_str(), peer);
        }
    }
    Some(())
}

/// However the records are changed and cut, what comes out is the start of what went in, and ends only with it.
fn channel(input: &mut Input<'_>) -> Option<()> {
    let [mut alice, mut bob] = shake(0, |message| message).unwrap().map(Option::unwrap);
    let (mut sent, mut honest, mut back) = (Vec::new(), Vec::new(), Vec::new());
    for record in 0..input.byte() % 4 {
        let data = vec![record; *input.pick(&[1, 0, 2, 30, 238, 240, 65_520])];
        alice.sender.seal(&data, &mut honest).unwrap();
        sent.extend(data);
    }
    alice.sender.end(&mut honest).unwrap();
    let ended = honest.len();
    bob.sender.end(&mut back).unwrap();
    alice.receiver.open(&back, &mut Vec::new()).unwrap();
    alice.sender.acknowledge(&mut honest).unwrap();

    let piece = 1 + usize::from(input.byte()).pow(2);
    let (wire, mut received) = (input.edit(&honest, &[&honest[..], &back].concat()), Vec::new());
    let opened: Vec<_> = wire.chunks(piece).map(|piece| bob.receiver.open(piece, &mut received).is_ok()).collect();
    assert!(opened.is_sorted_by(|a, b| a >= b), "an error was not final");
    assert!(sent.starts_with(&received) && (!bob.receiver.ended() || received == sent));
    assert_eq!(bob.receiver.closed().is_ok(), wire == honest || wire == honest[..ended]);
    bob.receiver.closed().ok()
}

/// The greeting and the framing of `meet`. What one side once sent never makes a session again.
fn stream(input: &mut Input<'_>) -> Option<()> {
    static RECORDED: LazyLock<[Vec<u8>; 2]> = LazyLock::new(record_meeting);
    let side = input.below(2);
    let mut honest = RECORDED[side].clone();
    // This eagerness gives the recorded side its old role, which chance would otherwise decide.
    honest[b"veriset meet".len() + 2] = if RECORDED[side] > RECORDED[1 - side] { 2 } else { 0 };
    let replayed = Cursor::new(input.edit(&honest, &RECORDED[1 - side]));
    let session = meet_over(MEMBERS[0][1 - side].prepare(), replayed, io::sink(), Duration::from_secs(3600));
    assert!(session.ok()?.is_none(), "a replay made a session");
    Some(())
}

fn encoding(input: &mut Input<'_>) -> Option<()> {
    input.pick(&[
        encoding_in::<F80>,
        encoding_in::<F112>,
        encoding_in::<F128>,
        encoding_in::<F192>,
        encoding_in::<F256>,
    ])(input)
}

fn encoding_in<F: Field>(input: &mut Input<'_>) -> Option<()> {
    let (folds, index) = (1 + input.below(4), F::reduce_bytes(input.bytes(41)));
    let mut largest = Vec::new();
    (0..2 * folds).for_each(|_| (-F::ONE).write(&mut largest));
    let (bytes, mut written) = (input.damage(&largest), Vec::new());
    let encoding = Encoding::<F>::from_bytes(&bytes, folds).ok()?;
    encoding.write(&mut written);
    assert_eq!(written, bytes);
    let message = encoding.decode(index);
    assert!((0..folds).all(|fold| message[fold] == ihme::evaluate(encoding.polynomial(fold), index)));
    assert!(*ihme::split::<F>(&ihme::join(&message), folds).unwrap() == *message);
    Some(())
}

/// The results of Alice, who initiates, and Bob. `relay` carries each message.
fn shake(pair: usize, mut relay: impl FnMut(Vec<u8>) -> Vec<u8>) -> Result<[Option<Confirmed>; 2], HandshakeError> {
    let [alice, bob] = &MEMBERS[pair];
    let (alice, first) = alice.prepare().initiate(b"fuzz");
    let (bob, second) = bob.prepare().respond(b"fuzz", &relay(first))?;
    let (alice, third) = alice.reply(&relay(second))?;
    let (bob, confirmation) = bob.finish(&relay(third))?;
    Ok([alice.finish(&relay(confirmation))?, bob])
}

/// What each side sends in a meeting that succeeds.
fn record_meeting() -> [Vec<u8>; 2] {
    struct Tapped(io::PipeWriter, Arc<Mutex<Vec<u8>>>);

    impl Write for Tapped {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.1.lock().unwrap().extend_from_slice(bytes);
            self.0.write_all(bytes).map(|()| bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let [(from_alice, alice), (from_bob, bob)] = [(); 2].map(|()| io::pipe().unwrap());
    let sides = [(0, from_bob, alice), (1, from_alice, bob)].map(|(side, reader, writer)| {
        std::thread::spawn(move || {
            let (first, sent) = (MEMBERS[0][side].prepare(), Arc::default());
            meet_over(first, reader, Tapped(writer, Arc::clone(&sent)), Duration::from_secs(3600)).unwrap().unwrap();
            std::mem::take(&mut *sent.lock().unwrap())
        })
    });
    sides.map(|side| side.join().unwrap())
}
