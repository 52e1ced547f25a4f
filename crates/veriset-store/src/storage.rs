//! What a store needs of a disk or a bucket in order to be written to.

use veriset_base::Result;
use veriset_client::Fetcher;

/// A folder of files that can also be written.
pub trait Storage: Fetcher {
    /// Gets ready to be written to, or says why that would not be safe.
    fn prepare(&self) -> Result<()>;

    /// Creates a file, whole and durably, unless it exists. Returns whether this call created it.
    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool>;

    /// Creates or replaces a file. A reader sees the old contents or the new.
    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()>;

    /// Removes a file that no version refers to.
    fn remove(&self, name: &str) -> Result<()>;

    /// The names under which an author remembers this location. They do not depend on the current folder.
    fn addresses(&self) -> Vec<String> {
        vec![self.to_string()]
    }
}
