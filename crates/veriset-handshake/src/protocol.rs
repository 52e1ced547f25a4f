//! The handshake, as a chain of states that each step consumes.
//!
//! ```text
//! FirstMessage::initiate  ── first ──────────▶  FirstMessage::respond
//! Initiator::reply        ◀───────── second ──
//!                         ── third ──────────▶  Responder::finish
//! Confirming::finish      ◀─── confirmation ──
//! ```

use std::fmt;
use std::time::SystemTime;

use hkdf::Hkdf;
use sha2::Sha256;
use snow::HandshakeState;
use subtle::{Choice, ConditionallySelectable};
use veriset_bignum::{Int, Power};
use zeroize::Zeroizing;

use crate::channel::{self, Receiver, Role, Sender};
use crate::codec::Seed;
use crate::error::Result;
use crate::exchange::Exchange;
use crate::group::{Group, GroupId};
use crate::hash::{Label, hash, random};
use crate::mask::{Mask, Masking};
use crate::member::Member;
use crate::pseudonym::Pseudonym;
use crate::revocation::seconds;
use crate::wire::{self, Offer, Step};

/// A precomputed first message with its secret exponents, good for one handshake in either role.
///
/// The exponents are as secret as the credentials, so this can be neither saved nor cloned, and using it consumes it:
///
/// ```compile_fail,E0382
/// fn twice(first: veriset_handshake::FirstMessage) {
///     first.initiate(b"");
///     first.initiate(b"");
/// }
/// ```
/// ```compile_fail,E0599
/// fn copy(first: veriset_handshake::FirstMessage) {
///     first.clone();
/// }
/// ```
pub struct FirstMessage {
    member: Member,
    pub(crate) offer: Vec<u8>,
    /// For each slot, t and the tag to send if the slot must not match.
    pub(crate) secrets: Vec<(Int, Seed)>,
    pub(crate) exchange: Exchange,
    decoy: Box<HandshakeState>,
}

/// The initiator, waiting for the second message.
pub struct Initiator {
    first: FirstMessage,
    context: Vec<u8>,
}

/// The responder, waiting for the third message.
pub struct Responder {
    pub(crate) agreed: Agreed,
    decoy: Box<HandshakeState>,
}

/// The initiator, waiting for the confirmation.
pub struct Confirming {
    pub(crate) matched: Matched,
    noise: Box<HandshakeState>,
}

/// A handshake that found shared groups, and whose key the peer has confirmed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Confirmed {
    /// Who is at the other end.
    pub peer: Peer,
    /// Encrypts data for the peer.
    pub sender: Sender,
    /// Decrypts data from the peer.
    pub receiver: Receiver,
}

/// Someone who holds a credential for this pseudonym in each of these groups.
///
/// Grant rights by group and pseudonym together, as [`Self::pseudonym_in`] helps to: any authority can issue any
/// pseudonym, so "alice" of one group need not be "alice" of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    pseudonym: Pseudonym,
    groups: Vec<Group>,
    key_id: [u8; 16],
}

/// The state after round one.
pub(crate) struct Agreed {
    member: Member,
    role: Role,
    peer: Option<Pseudonym>,
    peer_slots: usize,
    pub(crate) session: [u8; 32],
    /// The secret of the X25519 exchange.
    pub(crate) exchanged: Zeroizing<[u8; 32]>,
    /// Our message of round two.
    tags: Vec<u8>,
    expected: Zeroizing<Vec<Seed>>,
    /// For each slot, r and whether the slot may match.
    pub(crate) shares: Vec<(Zeroizing<Vec<u8>>, Choice)>,
}

/// The state after round two. Someone on the way may have shaped it, so nothing of it is shown before confirmation.
pub(crate) struct Matched {
    member: Member,
    peer: Option<Pseudonym>,
    pub(crate) slots: Vec<Choice>,
    transcript: [u8; 32],
    pub(crate) key: Zeroizing<[u8; 32]>,
}

impl Member {
    /// Computes the first message of one handshake, in either role, on all cores. That is about half of the
    /// handshake's work, and can be done before a peer turns up. Do not let a forked process use it too.
    pub fn prepare(&self) -> FirstMessage {
        FirstMessage::new(self)
    }
}

impl FirstMessage {
    /// The member that it is for.
    pub fn member(&self) -> &Member {
        &self.member
    }

    /// Starts a handshake, giving the first message to send.
    ///
    /// `context` is whatever else the two sides must agree on, such as the application's name or a hash of the
    /// connection underneath. It is not sent. If it differs, they find no shared group.
    pub fn initiate(self, context: &[u8]) -> (Initiator, Vec<u8>) {
        let message = wire::message(Step::First, self.member.suite(), &[&self.offer]);
        (Initiator { first: self, context: context.to_vec() }, message)
    }

    /// Answers the `first` message, giving the second to send. See [`Self::initiate`] for `context`.
    pub fn respond(self, context: &[u8], first: &[u8]) -> Result<(Responder, Vec<u8>)> {
        let suite = self.member.suite();
        let agreed = self.agree(Role::Responder, context, &wire::first(first, suite)?);
        let message = wire::message(Step::Second, suite, &[&self.offer, &agreed.tags]);
        Ok((Responder { agreed, decoy: self.decoy }, message))
    }

    fn new(member: &Member) -> Self {
        let holdings = &*member.holdings;
        let slots = &holdings.slots;
        let secrets: Vec<_> = slots.iter().map(|_| (Int::random(holdings.suite.exponent_bits()), random())).collect();
        let start = |i: usize| (slots[i].start_blinding(&secrets[i].0), ());
        let blind = || Power::spread(slots.len(), start, |i, power, ()| slots[i].finish_blinding(power));
        let exchange = Exchange::new();
        let (numbers, (share, decoy)) = rayon::join(blind, || (exchange.share(), channel::decoy()));
        let mut offer = wire::start_offer(member.slots(), member.pseudonym(), &share);
        holdings.codec.encode_numbers(&numbers, &mut offer);
        Self { member: member.clone(), offer, secrets, exchange, decoy }
    }

    fn agree(&self, role: Role, context: &[u8], theirs: &Offer) -> Agreed {
        let holdings = &*self.member.holdings;
        let [first, second] = role.ordered(&self.offer, theirs.bytes);
        let session = session_id(holdings.suite.level(), context, first, second);
        let (peer, now) = (Pseudonym::from_padded(theirs.pseudonym), seconds(SystemTime::now()));
        let admitted = Choice::from(u8::from(peer.is_some())) & self.member.admits(theirs.pseudonym);

        let numbers = holdings.codec.decode_numbers(theirs.numbers);
        let slots = &holdings.slots;
        let start = |i: usize| slots[i].start_agreeing(&numbers[i], theirs.pseudonym, &self.secrets[i].0);
        let finish = |i: usize, power, theta| {
            let (slot, decoy) = (&slots[i], &self.secrets[i].1);
            let (r, is_unit) = slot.finish_agreeing(power, &theta);
            let open =
                admitted & is_unit & slot.usable(now) & !holdings.revoked.contains(slot.ring.id, theirs.pseudonym);
            // Breaking off instead would show that we hold this group.
            let ours = select(decoy, &tag(&session, slot.ring.id, role, &r), open);
            // Boxed, so that moving them leaves no copy on the heap.
            let tags = Box::new(Zeroizing::new([ours, tag(&session, slot.ring.id, role.other(), &r)]));
            ((r, open), tags)
        };
        let (results, exchanged) =
            rayon::join(|| Power::spread(slots.len(), start, finish), || self.exchange.agree(theirs.share));
        let (shares, tags): (_, Vec<_>) = results.into_iter().unzip();
        let [tags, expected] =
            [0, 1].map(|side| Zeroizing::new(tags.iter().map(|both| both[side]).collect::<Vec<_>>()));
        let mut encoded = Vec::new();
        holdings.codec.encode_tags(&tags, &mut encoded);
        let (member, peer_slots) = (self.member.clone(), theirs.slots);
        Agreed { member, role, peer, peer_slots, session, exchanged, tags: encoded, expected, shares }
    }
}

impl Initiator {
    /// Answers the `second` message, giving the third to send.
    pub fn reply(self, second: &[u8]) -> Result<(Confirming, Vec<u8>)> {
        let suite = self.first.member.suite();
        let (offer, their_tags) = wire::second(second, suite)?;
        let agreed = self.first.agree(Role::Initiator, &self.context, &offer);
        let matched = agreed.match_tags(their_tags);
        let mut noise = matched.noise(Role::Initiator);
        let message = wire::message(Step::Third, suite, &[&agreed.tags, &channel::write_noise(&mut noise)]);
        Ok((Confirming { matched, noise }, message))
    }
}

impl Responder {
    /// Reads the `third` message, giving the result and the confirmation to send. `None` means that no group is
    /// shared, or that the messages were tampered with.
    ///
    /// Send the confirmation whatever the result: without a match it is a decoy that looks the same.
    pub fn finish(mut self, third: &[u8]) -> Result<(Option<Confirmed>, Vec<u8>)> {
        let suite = self.agreed.member.suite();
        let (their_tags, their_noise) = wire::third(third, suite, self.agreed.peer_slots)?;
        let matched = self.agreed.match_tags(their_tags);
        let mut noise = matched.noise(Role::Responder);
        let confirmed = noise.read_message(their_noise, &mut []).is_ok();
        let reply = channel::write_noise(if confirmed { &mut noise } else { &mut self.decoy });
        let result = if confirmed { matched.release(*noise) } else { None };
        Ok((result, wire::message(Step::Confirmation, suite, &[&reply])))
    }
}

impl Confirming {
    /// Reads the `confirmation`. `None` means that no group is shared, or that the messages were tampered with.
    pub fn finish(mut self, confirmation: &[u8]) -> Result<Option<Confirmed>> {
        let their_noise = wire::confirmation(confirmation, self.matched.member.suite())?;
        Ok(self.noise.read_message(their_noise, &mut []).ok().and_then(|_| self.matched.release(*self.noise)))
    }
}

impl Peer {
    /// The pseudonym. It means something only together with one of [`Self::groups`].
    pub fn pseudonym(&self) -> &Pseudonym {
        &self.pseudonym
    }

    /// The pseudonym, if the peer has proved that it holds it in `group`.
    pub fn pseudonym_in(&self, group: GroupId) -> Option<&Pseudonym> {
        self.groups.iter().any(|shared| shared.id() == group).then_some(&self.pseudonym)
    }

    /// The shared groups, ordered by name and then by id. There is at least one.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// A public name for this session's key: the same on both sides, and different in every handshake.
    pub fn key_id(&self) -> [u8; 16] {
        self.key_id
    }
}

impl Role {
    fn other(self) -> Self {
        match self {
            Self::Initiator => Self::Responder,
            Self::Responder => Self::Initiator,
        }
    }

    /// The initiator's first.
    fn ordered<'a>(self, ours: &'a [u8], theirs: &'a [u8]) -> [&'a [u8]; 2] {
        match self {
            Self::Initiator => [ours, theirs],
            Self::Responder => [theirs, ours],
        }
    }
}

impl Agreed {
    pub(crate) fn match_tags(&self, their_tags: &[u8]) -> Matched {
        let holdings = &*self.member.holdings;
        // Round two is in the key, or someone on the way could spoil all tags but one group's and watch the outcome.
        let [initiators, responders] = self.role.ordered(&self.tags, their_tags);
        let transcript = hash(Label::TRANSCRIPT, &[&self.session, responders, initiators]);

        let mut slots = holdings.codec.match_tags(their_tags, &self.expected);
        let mut chain: Zeroizing<[u8; 32]> =
            Zeroizing::new(Hkdf::<Sha256>::extract(Some(&transcript), &*self.exchanged).0.into());
        let mut any = Choice::from(0);
        // Every slot is hashed, and only the matches are kept, so that the time does not count them.
        for ((slot, (r, open)), matched) in holdings.slots.iter().zip(&self.shares).zip(&mut slots) {
            *matched &= *open;
            any |= *matched;
            let input = Zeroizing::new([&slot.ring.id.0[..], r].concat());
            let next = Zeroizing::new(Hkdf::<Sha256>::extract(Some(&*chain), &input).0.into());
            *chain = select(&chain, &next, *matched);
        }
        let mut key = Zeroizing::new([0; 32]);
        let expander = Hkdf::<Sha256>::from_prk(&*chain).expect("the chain is as long as a hash");
        expander.expand(b"veriset handshake 1 key", &mut *key).expect("one block can be asked for");
        *key = select(&Zeroizing::new(random()), &key, any);
        Matched { member: self.member.clone(), peer: self.peer.clone(), slots, transcript, key }
    }
}

impl Matched {
    fn noise(&self, role: Role) -> Box<HandshakeState> {
        let prologue = [b"veriset handshake 1 channel", &[self.member.suite().level()][..], &self.transcript].concat();
        channel::noise(role, &self.key, &prologue)
    }

    fn release(self, noise: HandshakeState) -> Option<Confirmed> {
        let holdings = &*self.member.holdings;
        let shared = holdings.slots.iter().zip(&self.slots).filter(|(_, matched)| bool::from(**matched));
        let mut groups: Vec<_> = shared.map(|(slot, _)| holdings.groups[&slot.ring.id].clone()).collect();
        groups.sort_by(|a, b| a.name().cmp(b.name()));
        let peer = Peer { pseudonym: self.peer?, groups, key_id: hash(Label::KEY_ID, &[noise.get_handshake_hash()]) };
        let (sender, receiver) = channel::split(noise);
        Some(Confirmed { peer, sender, receiver })
    }
}

macro_rules! opaque_debug {
    ($($state:ident),*) => {$(
        impl fmt::Debug for $state {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($state)).finish_non_exhaustive()
            }
        }
    )*};
}
opaque_debug!(FirstMessage, Initiator, Responder, Confirming, Sender, Receiver, Masking, Mask);

pub(crate) fn session_id(level: u8, context: &[u8], initiators_offer: &[u8], responders_offer: &[u8]) -> [u8; 32] {
    hash(Label::SESSION, &[&[level], context, initiators_offer, responders_offer])
}

pub(crate) fn tag(session: &[u8; 32], group: GroupId, sender: Role, r: &[u8]) -> Seed {
    hash(Label::TAG, &[session, &group.0, &[sender as u8], r])
}

/// `set` if `choice` is, otherwise `unset`.
fn select<const N: usize>(unset: &[u8; N], set: &[u8; N], choice: Choice) -> [u8; N] {
    std::array::from_fn(|i| u8::conditional_select(&unset[i], &set[i], choice))
}
