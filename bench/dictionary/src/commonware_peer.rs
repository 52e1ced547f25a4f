//! commonware's QMDB, in the variant that proves current values and absence, set up as in that crate's
//! `constantinople` benchmark: SHA-256, a page cache that holds the live entries and staged updates, with two threads.
//!
//! Each batch raises the floor in proportion, which is QMDB's upkeep. Nothing is pruned, as Veriset also keeps every
//! version.
//!
//! That benchmark uses commonware's own mimalloc, which makes updates and proofs a little faster, but slows the bulk
//! load and takes more memory. So it serves the updates and proofs, except on the large store, where memory counts.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::CStr;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use commonware_allocator::mimalloc::{self, MiMalloc};
use commonware_cryptography::Sha256;
use commonware_cryptography::sha256::Digest;
use commonware_parallel::Rayon;
use commonware_runtime::buffer::paged::{CacheRef, page_size};
use commonware_runtime::tokio::{Config, Context, Runner};
use commonware_runtime::{BLOB_PAGE_SIZE, Runner as _, Strategizer as _, Supervisor as _};
use commonware_storage::journal::contiguous::fixed;
use commonware_storage::merkle::{full, mmb};
use commonware_storage::qmdb::any::batch::Slot;
use commonware_storage::qmdb::any::value::FixedEncoding;
use commonware_storage::qmdb::current::{FixedConfig, ordered};
use commonware_storage::qmdb::floor::Proportional;
use commonware_storage::translator::EightCap;
use commonware_utils::{NZU64, NZUsize};
use tokio::runtime::Handle;

use crate::updates::{self, Entry};
use crate::{KEYS, SAMPLE, entry, report_bulk, report_rate};

type Database = ordered::fixed::Db<mmb::Family, Context, Digest, Digest, Sha256, EightCap, 32, Rayon>;

pub fn run(folder: &Path, keys: u64) -> Result<()> {
    Runner::new(Config::default().with_storage_directory(folder.join("commonware"))).start(|context| async move {
        let database = open(&context, keys).await?;
        tokio::task::block_in_place(|| measure(&Handle::current(), database, keys))
    })
}

fn measure(runtime: &Handle, database: Database, keys: u64) -> Result<()> {
    let (database, cost) = harness::measure(|| runtime.block_on(load(database, keys)));
    // A commit takes the database and hands it back.
    let mut database = Some(database?);
    if !*USES_MIMALLOC {
        report_bulk(keys, cost);
        if keys <= KEYS {
            drop(database);
            return run_again_with_mimalloc();
        }
    }

    let worn = updates::run(keys, |batch| {
        database = Some(runtime.block_on(update(database.take().expect("no failed commit"), batch))?);
        Ok(())
    })?;
    if keys <= KEYS {
        proofs(runtime, &database.expect("no failed commit"), &worn);
    }
    Ok(())
}

async fn open(context: &Context, keys: u64) -> Result<Database> {
    // 512 MiB and 3 GiB, which hold the live entries. With 512 MiB, the large store takes twice the CPU time.
    let pages = if keys <= KEYS { NZUsize!(131_072) } else { NZUsize!(786_432) };
    let page_cache = CacheRef::new(page_size(BLOB_PAGE_SIZE), pages);
    let (items_per_blob, buffer) = (NZU64!(10_000_000), NZUsize!(2 << 20));
    let config = FixedConfig {
        merkle_config: full::Config {
            journal_partition: "merkle-journal".into(),
            metadata_partition: "merkle-metadata".into(),
            items_per_blob,
            write_buffer: buffer,
            replay_buffer: buffer,
            strategy: context.strategy(NZUsize!(2)),
            page_cache: page_cache.clone(),
        },
        journal_config: fixed::Config {
            partition: "log".into(),
            items_per_blob,
            page_cache,
            write_buffer: buffer,
            replay_buffer: buffer,
        },
        grafted_metadata_partition: "grafted-metadata".into(),
        translator: EightCap,
        init_cache: Some(NZUsize!(1 << 18)),
        init_buffer: buffer,
        init_concurrency: (),
    };
    Ok(Database::init(context.child("db"), config, None).await?)
}

/// One batch loads fastest, but is held in memory. The large store takes small ones, so that its memory is that of the
/// updates and not what the load left behind.
async fn load(mut database: Database, keys: u64) -> Result<Database> {
    let step = if keys <= KEYS { keys } else { 50_000 };
    for first in (0..keys).step_by(step as usize) {
        let mut batch = database.new_batch();
        for (key, value) in (first..keys.min(first + step)).map(entry) {
            batch = batch.write(Digest(key), Some(Digest(value)));
        }
        let merkleized = batch.merkleize(&database, None, &mut Proportional).await?;
        database = database.apply_batch(merkleized).await?.commit().await?;
    }
    Ok(database)
}

async fn update(database: Database, entries: &[Entry]) -> Result<Database> {
    let keys: Vec<_> = entries.iter().map(|(key, _)| Digest(*key)).collect();
    let (_, staged) = database.new_batch().stage(&keys.iter().collect::<Vec<_>>(), &database).await?;
    let slots = entries.iter().map(|(_, value)| Slot::Put(Digest(*value))).collect();
    let merkleized = staged.merkleize(slots, Vec::new(), None, &database, &mut Proportional).await?;
    Ok(database.apply_batch(merkleized).await?.commit().await?)
}

fn proofs(runtime: &Handle, database: &Database, entries: &[Entry]) {
    let prove = async |key: &[u8; 32]| database.key_value_proof(Digest(*key)).await.expect("a proof");
    let proofs: Vec<_> = entries.iter().map(|(key, _)| runtime.block_on(prove(key))).collect();
    report_rate("worn-prove", SAMPLE, || {
        runtime.block_on(async {
            for (key, _) in entries {
                black_box(prove(key).await);
            }
        });
    });
    let root = database.root();
    report_rate("worn-verify", SAMPLE, || {
        for ((key, value), proof) in entries.iter().zip(&proofs) {
            assert!(proof.verify::<Sha256, FixedEncoding<Digest>>(Digest(*key), Digest(*value), &root));
        }
    });
}

/// The second process reports to the same standard output.
fn run_again_with_mimalloc() -> Result<()> {
    let mut again = Command::new(std::env::current_exe()?);
    let status = again.args(std::env::args_os().skip(1)).env(VARIABLE.to_str()?, "1").status()?;
    ensure!(status.success(), "the run with mimalloc failed");
    Ok(())
}

const VARIABLE: &CStr = c"BENCH_MIMALLOC";

// SAFETY: the name ends in a zero byte, and nothing here sets variables. Unlike `std::env`, `getenv` allocates nothing.
static USES_MIMALLOC: LazyLock<bool> = LazyLock::new(|| unsafe { !libc::getenv(VARIABLE.as_ptr()).is_null() });
static MIMALLOC: MiMalloc = MiMalloc::new(mimalloc::Config::DEFAULT);

#[global_allocator]
static ALLOCATOR: Chosen = Chosen;

/// The system's allocator, in every job, unless `VARIABLE` is set.
struct Chosen;

// SAFETY: the choice is made before the first allocation and never changes, so one allocator gets every call.
unsafe impl GlobalAlloc for Chosen {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { if *USES_MIMALLOC { MIMALLOC.alloc(layout) } else { System.alloc(layout) } }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { if *USES_MIMALLOC { MIMALLOC.alloc_zeroed(layout) } else { System.alloc_zeroed(layout) } }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe { if *USES_MIMALLOC { MIMALLOC.realloc(old, layout, size) } else { System.realloc(old, layout, size) } }
    }

    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        unsafe { if *USES_MIMALLOC { MIMALLOC.dealloc(old, layout) } else { System.dealloc(old, layout) } }
    }
}
