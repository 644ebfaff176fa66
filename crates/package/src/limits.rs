//! The most that a package may hold. The registry and the client enforce the same numbers.

pub const MIB: u64 = 1 << 20;

/// The size of the compressed archive.
pub const ARCHIVE_BYTES: u64 = 64 * MIB;
/// The sizes of all files, added up.
pub const UNPACKED_BYTES: u64 = 256 * MIB;
/// Files and directories.
pub const ENTRIES: usize = 10_000;
pub const PATH_BYTES: usize = 1024;
pub const MANIFEST_BYTES: u64 = 32 * MIB;
pub const VERSION_BYTES: usize = 128;
/// One platform's zip of a native provider.
pub const ZIP_BYTES: u64 = 512 * MIB;
pub const PLATFORMS: usize = 64;
