//! The state folder: the newest head that each client has seen, and the last that each author has signed.

use std::fs::File;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use veriset_dictionary::codec::Reader;
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Error, Result, Trust, VerifiedHead};

use crate::folder::create_folder;
use crate::record::MAX_RECORD;
use crate::{Folder, Source, Storage};

#[derive(Clone, Debug)]
pub struct State(PathBuf);

impl State {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// Filed by the whole trust line, which is the one thing that no mirror or thief can choose.
    pub(crate) fn client(&self, trust: &Trust) -> Memory {
        self.memory("clients", &trust.to_string())
    }

    /// Filed by name, so that it outlasts a rotation and a retired key cannot start again from an old copy.
    pub(crate) fn author(&self, trust: &Trust) -> Memory {
        self.memory("authors", trust.name())
    }

    fn memory(&self, role: &str, identity: &str) -> Memory {
        let id = blake3::hash(identity.as_bytes()).to_hex();
        Memory(Folder::new(self.0.join(role).join(&id[..32])))
    }
}

/// One remembered head.
pub(crate) struct Memory(Folder);

const MAGIC: &[u8; 3] = b"VSM";
const FORMAT: u8 = 1;
const HEAD: &str = "head";

impl Memory {
    /// Keeps other processes from [`Memory::save`] until the file is dropped or this process ends.
    pub(crate) fn lock(&self) -> Result<File> {
        let locked = self.0.with("lock", |path| {
            create_folder(self.0.path())?;
            let file = File::options().create(true).append(true).open(path)?;
            file.lock().map(|()| file)
        });
        locked.map_err(|error| Error::Unavailable(format!("{error}; VERISET_STATE_DIR chooses another state folder")))
    }

    pub(crate) fn load(&self) -> Result<Option<SignedHead>> {
        let Some(bytes) = self.0.get(HEAD, MAX_RECORD)? else { return Ok(None) };
        let mut reader = Reader::new(&bytes);
        let decoded = reader.format(MAGIC, FORMAT, "remembered head").and_then(|()| SignedHead::decode(reader.rest()));
        decoded.map(Some).map_err(|error| Error::Unavailable(format!("{}: {error}", self.path().display())))
    }

    pub(crate) fn save(&self, signed: &SignedHead) -> Result<()> {
        self.0.replace(HEAD, &[&MAGIC[..], &[FORMAT], &signed.encode()].concat())
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.0.path().join(HEAD)
    }

    /// Establishes that `offered` is `known` or continues it. Otherwise it is stale, or a fork whose evidence is saved.
    pub(crate) fn check(&self, known: &SignedHead, offered: &VerifiedHead, source: &dyn Source) -> Result<()> {
        let (seen, version) = (known.head().version(), offered.version());
        let (proof, verdict) = if seen <= version {
            let proof = if seen < version { source.ancestor(seen, version)? } else { Vec::new() };
            let verdict = offered.check_extends(known, &proof).map_err(|error| error.to_string());
            (proof, verdict)
        } else if seen == version + 1 && known.head().fields().previous != offered.hash() {
            (Vec::new(), Err(format!("verification failed: there are two different heads for version {version}")))
        } else {
            return Err(Error::Stale(format!(
                "rolled back or lagging: the newest version there is {version}, but {} remembers version {seen}",
                self.path().display()
            )));
        };
        verdict.map_err(|why| {
            let saved = match self.save_evidence(known, offered.anchor(), &proof) {
                Ok(path) => format!("both signed heads are saved in {}", path.display()),
                Err(error) => format!("the evidence could not be saved: {error}"),
            };
            Error::Invalid(format!("{why}; version {version} may be a fork of version {seen}, seen before; {saved}"))
        })
    }

    fn save_evidence(&self, known: &SignedHead, offered: &SignedHead, proof: &[u8]) -> Result<PathBuf> {
        let [known, offered, proof] = [&known.encode(), &offered.encode(), proof].map(|b| BASE64_STANDARD.encode(b));
        let name = format!("fork-{}.txt", &blake3::hash(format!("{known} {offered}").as_bytes()).to_hex()[..16]);
        let text = format!("veriset fork evidence 1\nseen {known}\noffered {offered}\nproof {proof}\n");
        self.0.create(&name, text.as_bytes())?;
        Ok(self.0.path().join(name))
    }
}
