//! The registry client, the lock file and the package store.
