//! Copying, auditing and serving a store.
