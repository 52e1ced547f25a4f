//! `audit` and `mirror`.

use std::ffi::OsString;
use std::time::SystemTime;

use indicatif::HumanBytes;
use serde_json::json;

use crate::dictionary::options::SourceOptions;
use crate::output::{Exit, Output, note, progress};
use veriset::Result;
use veriset::dictionary::Checking;

#[derive(clap::Args)]
pub(crate) struct Audit {
    #[command(flatten)]
    source: SourceOptions,
    /// Check only this version and those after it, each against the one before
    #[arg(long, value_name = "VERSION", default_value = "0")]
    since: u64,
}

impl Audit {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let audited = self.source.client()?.audit_since(self.since, bar("auditing"))?;
        audited.notes().iter().for_each(note);
        let (version, entries) = (audited.head().version(), audited.head().entries());
        let digest = hex::encode(audited.head().content_digest());
        let object = json!({ "version": version, "entries": entries, "content_digest": digest, "since": self.since });
        output.result(format_args!("ok: versions {} to {version}, now {entries} entries", self.since), &object)?;
        Ok(Exit::Yes)
    }
}

#[derive(clap::Args)]
pub(crate) struct Mirror {
    #[command(flatten)]
    source: SourceOptions,
    /// The copy: a folder or s3://BUCKET/PREFIX
    store: OsString,
    /// Fetch every version again, and replace each file of the copy that differs
    #[arg(long)]
    repair: bool,
}

impl Mirror {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let (client, bar) = (self.source.client()?, bar("copying"));
        let mirrored = if self.repair { client.repair(&self.store, bar) } else { client.mirror(&self.store, bar) }?;
        let (head, copied, bytes) = (mirrored.head(), mirrored.versions(), mirrored.bytes());
        let version = head.version();
        if head.expiry().is_some_and(|expiry| expiry <= SystemTime::now()) {
            note(format_args!("version {version} has expired, so clients will refuse the copy until the next one"));
        }
        let done = match copied {
            0 => "already up to date".into(),
            1 => format!("copied 1 version, {}", HumanBytes(bytes)),
            _ => format!("copied {copied} versions, {}", HumanBytes(bytes)),
        };
        let object = json!({ "version": version, "entries": head.entries(), "copied": copied, "bytes": bytes });
        output.result(format_args!("version {version}: {done}"), &object)?;
        Ok(Exit::Yes)
    }
}

fn bar(verb: &'static str) -> impl FnMut(Checking) -> Result<()> {
    let bar = progress(verb, None);
    move |at| {
        bar.set_message(format!("{verb} version {} of {}, KiB:", at.version, at.newest));
        bar.set_position(at.bytes >> 10);
        Ok(())
    }
}
