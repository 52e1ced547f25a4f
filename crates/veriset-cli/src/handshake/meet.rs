//! `veriset meet`.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::output::{Exit, Output, note};
use veriset::handshake::{
    DEFAULT_TIMEOUT, Listener, Member, MemberOptions, Membership, Peer, Pseudonym, Session, connect, meet_over,
};
use veriset::{Error, Result};

const EXAMPLE: &str = "\
Exits with 0 if a group is shared, and with 1 if none is or the handshake was tampered with.

Example:
  veriset group new chess
  veriset group invite chess alice -o alice.credential
  veriset group invite chess bob -o bob.credential
  veriset meet alice.credential --listen 127.0.0.1:7300 &
  veriset meet bob.credential --connect 127.0.0.1:7300
  wait $!";

/// Find the groups shared with a peer, reveal no others, then talk
#[derive(clap::Args)]
#[command(after_help = EXAMPLE, group = clap::ArgGroup::new("way").required(true))]
pub(crate) struct Meet {
    /// Your credentials, all for one pseudonym: files, or env:NAME for a variable
    #[arg(required = true, value_name = "CREDENTIAL")]
    credentials: Vec<PathBuf>,
    /// Wait on HOST:PORT until a caller matches; port 0 takes a free one
    #[arg(long, group = "way", value_name = "ADDR")]
    listen: Option<String>,
    /// Call the peer at HOST:PORT
    #[arg(long, group = "way", value_name = "ADDR")]
    connect: Option<String>,
    /// Reach the peer over standard input and output; results go to standard error
    #[arg(long, group = "way")]
    stdio: bool,
    /// Match this pseudonym only
    #[arg(long, value_name = "NAME")]
    peer: Option<Pseudonym>,
    /// Let the pipe run with any member of a shared group
    #[arg(long, conflicts_with = "peer")]
    any_member: bool,
    /// Treat this pseudonym as revoked in all your groups, for this run; may be repeated
    #[arg(long, value_name = "NAME")]
    refuse: Vec<Pseudonym>,
    /// A revocation list of one of your groups, which is kept and applies from then on; may be repeated
    #[arg(long, value_name = "LIST")]
    revoked: Vec<PathBuf>,
    /// Look as if you had this many groups, at most 1024
    #[arg(long, value_name = "N", default_value_t = Member::DEFAULT_SLOTS)]
    slots: usize,
    /// Give up if there is no match within this time [default: 15s, for a listener from when it turns a peer away]
    #[arg(long, value_name = "PERIOD", value_parser = veriset::period::timeout)]
    timeout: Option<Duration>,
    /// After a match, carry data both ways, encrypted; needs --peer or --any-member; results go to standard error
    #[arg(long)]
    pipe: bool,
    /// With --pipe, send this file instead of standard input
    #[arg(long, value_name = "FILE", requires = "pipe")]
    send: Option<PathBuf>,
    /// With --pipe, write to this new file instead of standard output
    #[arg(long, value_name = "FILE", requires = "pipe")]
    receive: Option<PathBuf>,
    /// With --pipe, give up when no data has moved for this long [default: never]
    #[arg(long, value_name = "PERIOD", requires = "pipe", value_parser = veriset::period::timeout)]
    idle_timeout: Option<Duration>,
}

impl Meet {
    pub(super) fn run(mut self, output: &mut Output) -> Result<Exit> {
        for file in [&mut self.send, &mut self.receive] {
            file.take_if(|path| path == Path::new("-"));
        }
        self.check()?;
        let input: Box<dyn Read + Send> = match &self.send {
            Some(path) if path.is_dir() => return Err(Error::file(path, io::ErrorKind::IsADirectory.into())),
            Some(path) => Box::new(File::open(path).map_err(|error| Error::file(path, error))?),
            None => Box::new(io::stdin()),
        };
        let mut options = MemberOptions::default();
        (options.revoked, options.refuse, options.slots) = (self.revoked.clone(), self.refuse.clone(), self.slots);
        let membership = Membership::open(&self.credentials, &options)?;
        membership.notes().iter().for_each(note);

        let (member, session) = (membership.member()?, self.meet(&membership)?);
        let (text, object) = describe(session.as_ref().map(|session| &session.peer), &member);
        if self.stdio || self.pipe {
            // With standard error closed there is nowhere left to report to.
            let _ = writeln!(io::stderr(), "{}", if output.json { object.to_string() } else { text });
        } else {
            output.result(text, &object)?;
        }
        match session {
            Some(session) if self.pipe => self.pipe(session, input).map(|()| Exit::Yes),
            _ => Ok(Exit::yes_if(session.is_some())),
        }
    }

    fn check(&self) -> Result<()> {
        let refuse = |problem: &str, hint: &str| Err(Error::input(problem).with_hint(hint));
        if self.pipe && self.peer.is_none() && !self.any_member {
            let hint = "give --peer NAME, or --any-member if every member of your groups may have the data";
            return refuse("--pipe does not say whom the data is for", hint);
        }
        if self.stdio && self.pipe && (self.send.is_none() || self.receive.is_none()) {
            return refuse(
                "with --stdio, the standard streams are taken",
                "name the data of --pipe with --send and --receive",
            );
        }
        if self.stdio && io::stdout().is_terminal() {
            return refuse(
                "--stdio would write binary data to the terminal",
                "connect standard input and output to the peer",
            );
        }
        let from_stdin = self.credentials.iter().chain(&self.revoked).filter(|path| *path == Path::new("-")).count();
        if from_stdin + usize::from(self.stdio || (self.pipe && self.send.is_none())) > 1 {
            return refuse("standard input is wanted for two things", "put the credentials and the lists in files");
        }
        match &self.receive {
            Some(path) if path.is_file() || path.is_dir() => {
                Err(Error::file(path, io::ErrorKind::AlreadyExists.into()))
            }
            Some(path) if path.parent().is_some_and(|folder| folder != "" && !folder.is_dir()) => {
                Err(Error::input("its folder does not exist").about(path.display()))
            }
            _ => Ok(()),
        }
    }

    fn meet(&self, membership: &Membership) -> Result<Option<Session>> {
        let timeout = self.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let narrowed = |member: Member| self.peer.as_ref().map(|peer| member.only_with(peer)).unwrap_or(member);
        if let Some(address) = &self.listen {
            let mut listener = Listener::bind(address)?;
            note(format_args!("listening on {}", listener.address()));
            let turned_away = |failure: Option<&Error>| match failure {
                Some(error) => note(format_args!("turned a caller away: {error}")),
                None => note("turned a caller away: it did not match"),
            };
            listener.wait_for_match(|| membership.member().map(narrowed), self.timeout, turned_away)
        } else if let Some(address) = &self.connect {
            connect(narrowed(membership.member()?).prepare(), address, timeout)
        } else {
            meet_over(narrowed(membership.member_after_pause()?).prepare(), io::stdin(), io::stdout(), timeout)
        }
    }

    fn pipe(&self, session: Session, input: Box<dyn Read + Send>) -> Result<()> {
        let output: Box<dyn Write + Send> = match &self.receive {
            Some(path) => {
                // A device or a named pipe is written to; a file is never overwritten.
                let opened = File::options().write(true).create_new(!path.exists() || path.is_file()).open(path);
                Box::new(opened.map_err(|error| Error::file(path, error))?)
            }
            None => Box::new(io::stdout()),
        };
        let hint = "the data may be incomplete in either direction; both sides need --pipe";
        session.pipe(input, output, self.idle_timeout).map_err(|error| error.with_hint(hint))
    }
}

fn describe(peer: Option<&Peer>, member: &Member) -> (String, Value) {
    let Some(peer) = peer else {
        return ("no shared group".into(), json!({"peer": null, "groups": [], "group_ids": [], "key_id": null}));
    };
    let mut text = format!("peer: {}\n", peer.pseudonym());
    for group in peer.groups() {
        // Any authority can take any name, so one that two of our groups have is not enough.
        let ambiguous = member.groups().any(|other| other.name() == group.name() && other != group);
        text += &format!(
            "group: {}{}\n",
            group.name(),
            if ambiguous { format!(" ({})", group.id()) } else { String::new() }
        );
    }
    let (names, ids): (Vec<_>, Vec<_>) =
        peer.groups().iter().map(|group| (group.name(), group.id().to_string())).unzip();
    let key_id = hex::encode(peer.key_id());
    (
        format!("{text}key id: {key_id}"),
        json!({"peer": peer.pseudonym().as_str(), "groups": names, "group_ids": ids, "key_id": key_id}),
    )
}
