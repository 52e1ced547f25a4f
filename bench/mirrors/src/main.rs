//! What a dictionary of a million keys costs on the web. Sections: `traffic`, `serve`. Needs nginx, wrk and taskset.

mod programs;
mod rate;
mod traffic;

use std::path::PathBuf;

use harness::selected;
use veriset::dictionary::{Author, SecretKey, Server, Trust};

const KEYS: u64 = 1_000_000;

/// A folder for nginx to serve, with the store in it.
struct Site {
    folder: tempfile::TempDir,
    author: Author,
    trust: Trust,
}

fn main() {
    // The server under test is this program again, so that it has a core and a memory figure of its own.
    if let [_, role, store, address] = &std::env::args().collect::<Vec<_>>()[..]
        && role == "--server"
    {
        return Server::bind(store, address.parse().unwrap()).unwrap().run();
    }
    let folder = tempfile::tempdir().unwrap();
    let author = Author::new(folder.path().join("store"), SecretKey::generate().unwrap()).unwrap();
    let author = author.state_folder(folder.path().join("author")).stay_open(Author::DEFAULT_MEMORY);
    let site = Site { trust: author.init("bench", "paged").unwrap(), author, folder };
    site.publish(0..KEYS, 1);
    if selected("serve") {
        rate::run(&site);
    }
    if selected("traffic") {
        traffic::run(&site);
    }
}

impl Site {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Gives these keys new values, and returns the version.
    fn publish(&self, keys: impl Iterator<Item = u64>, generation: u64) -> u64 {
        let mut draft = self.author.merge().unwrap();
        keys.for_each(|i| draft.insert(key(i), key(i + generation * KEYS)).unwrap());
        draft.publish().unwrap().head().version()
    }
}

/// 32 bytes of text. Neighbouring numbers give keys that lie far apart.
fn key(i: u64) -> String {
    blake3::hash(&i.to_le_bytes()).to_hex()[..32].into()
}
