//! Addresses, the state format, its journal and its locks.
