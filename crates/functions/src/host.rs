//! What functions need from the world outside.

use wardian_value::Str;

/// Files and time, with the rights of the module that makes the call.
///
/// Paths are absolute or relative to the root module.
pub trait Host {
    fn read_file(&self, path: &str) -> Result<Vec<u8>, String>;

    /// Hands over a file piece by piece, so that it may be larger than one that is read whole.
    fn scan_file(&self, path: &str, piece: &mut dyn FnMut(&[u8])) -> Result<(), String> {
        self.read_file(path).map(|bytes| piece(&bytes))
    }

    /// `None` if nothing is there. Follows symbolic links.
    fn file_kind(&self, path: &str) -> Result<Option<FileKind>, String>;

    /// Every file under `dir`, at any depth, as `/`-separated paths relative to it. Bytes that
    /// are not UTF-8 become U+FFFD.
    fn list_files(&self, dir: &str) -> Result<Vec<String>, String>;

    fn clock(&self) -> Clock;
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FileKind {
    File,
    Directory,
    Other,
}

/// The phase of the run and, once there is a plan, its time in RFC 3339.
///
/// Functions that answer differently each time are unknown until `Applying`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Clock {
    Validating,
    Planning(Str),
    Applying(Str),
}
