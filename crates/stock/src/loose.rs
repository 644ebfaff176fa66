//! Turns the files of a repository, an archive or a directory into a package.
//!
//! A package holds only plain files whose names work everywhere. So a link becomes a copy of what
//! it points to, and what cannot be kept is left out and named. All of that is decided here, in
//! memory, which makes the digest the same on every platform.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use wardian_lang::ModuleFiles;
use wardian_package::{FilePath, Input, Packed, Packer, TreeError, case_blind, limits};

/// How many links may lead through each other.
const LINK_DEPTH: usize = 16;
/// How many names may be passed on the way to a link's end.
const LINK_STEPS: usize = 1024;
/// No system holds a longer path or link, though an archive can.
pub(crate) const LONGEST_PATH: usize = 4096;
const LEADS_NOWHERE: &str = "is a link to nothing that the package can copy";
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";

#[derive(Default)]
pub struct Loose {
    nodes: BTreeMap<String, Node>,
    /// A line for each file that is left out.
    omitted: Vec<String>,
    bytes: u64,
    entries: usize,
}

enum Node {
    File { bytes: Vec<u8>, executable: bool },
    Link(String),
}

impl Loose {
    pub fn add_file(&mut self, name: &[u8], mode: u32, content: impl Read) -> Result<(), String> {
        let mut bytes = Vec::new();
        let mut content = content.take(limits::UNPACKED_BYTES - self.bytes + 1);
        content.read_to_end(&mut bytes).map_err(|error| TreeError::Damaged(error).to_string())?;
        self.charge(name, bytes.len())?;
        if bytes.len() < 1024 && bytes.starts_with(LFS_POINTER) {
            return self.omit(name, "is kept in Git LFS");
        }
        self.add(name, Node::File { bytes, executable: mode & 0o100 != 0 })
    }

    /// `target` is relative to the link's directory.
    pub fn add_link(&mut self, name: &[u8], target: &[u8]) -> Result<(), String> {
        if target.len() > LONGEST_PATH {
            return self.omit(name, LEADS_NOWHERE);
        }
        self.charge(name, target.len())?;
        self.add(name, Node::Link(String::from_utf8_lossy(target).into_owned()))
    }

    /// Leaving out a configuration file would change what the module does.
    pub fn omit(&mut self, name: &[u8], reason: &str) -> Result<(), String> {
        self.charge(name, 0)?;
        let name = String::from_utf8_lossy(name);
        let line = format!("{name:?} {reason}");
        if ModuleFiles::is_configuration(name.rsplit('/').next().unwrap_or(&name)) {
            return Err(line);
        }
        self.omitted.push(line);
        Ok(())
    }

    pub fn charge(&mut self, name: &[u8], bytes: usize) -> Result<(), String> {
        (self.bytes, self.entries) = (self.bytes + bytes as u64, self.entries + 1);
        if name.len() > LONGEST_PATH {
            let start = String::from_utf8_lossy(&name[..64]);
            Err(format!("the path that begins {start:?} is past the limit of {LONGEST_PATH} bytes"))
        } else if self.bytes > limits::UNPACKED_BYTES {
            Err(TreeError::TooLarge(String::from_utf8_lossy(name).into()).to_string())
        } else if self.entries > limits::ENTRIES {
            Err(TreeError::TooManyEntries.to_string())
        } else {
            Ok(())
        }
    }

    fn add(&mut self, name: &[u8], node: Node) -> Result<(), String> {
        let parts = name.split(|byte| *byte == b'/').filter(|it| !matches!(*it, b"" | b"."));
        let parts: Vec<&[u8]> = parts.collect();
        if name.starts_with(b"/") || parts.contains(&&b".."[..]) {
            return Err(format!("{:?} leaves the package", String::from_utf8_lossy(name)));
        } else if parts.iter().any(|part| part.eq_ignore_ascii_case(b".git")) {
            return Ok(());
        }
        match FilePath::new(&parts.join(&b'/')) {
            Ok(path) if self.nodes.insert(path.to_string(), node).is_none() => Ok(()),
            Ok(path) => Err(TreeError::Duplicate(path.to_string()).to_string()),
            Err(_) => self.omit(name, "has a name that not every system can hold"),
        }
    }

    /// Takes away the one directory that a forge puts around a repository's files.
    pub fn without_top(self) -> Result<Self, String> {
        let first = self.nodes.keys().next().and_then(|path| path.split_once('/'));
        let top = first.map(|(top, _)| format!("{top}/"));
        let moved = |(path, node): (String, Node)| {
            Some((path.strip_prefix(top.as_deref()?)?.to_owned(), node))
        };
        let nodes = self.nodes.into_iter().map(moved).collect::<Option<_>>();
        Ok(Self { nodes: nodes.ok_or("its files are not all in one directory")?, ..self })
    }

    /// The package, and what was left out of it.
    pub fn pack(mut self) -> Result<(Packed, Vec<String>), String> {
        let nodes = std::mem::take(&mut self.nodes);
        let mut files = BTreeMap::new();
        // Each is a new name, what it copies, and the number of links that led there.
        let mut pending: Vec<_> = nodes.keys().map(|path| (path.clone(), path, 0)).collect();
        (self.bytes, self.entries) = (0, 0);
        while let Some((name, original, depth)) = pending.pop() {
            if let Node::File { bytes, executable } = &nodes[original] {
                self.charge(name.as_bytes(), bytes.len())?;
                let input = if *executable { Input::Executable } else { Input::Memory };
                let path = FilePath::new(name.as_bytes()).map_err(|error| error.to_string())?;
                files.insert(path, input(bytes.clone()));
                continue;
            }
            let before = pending.len();
            if let Some(target) = follow(&nodes, original).filter(|_| depth < LINK_DEPTH) {
                let dir = format!("{target}/");
                let inside = nodes.range(dir.clone()..).map(|(path, _)| path);
                let inside = inside.take_while(|path| path.starts_with(&dir));
                let copies = nodes.get_key_value(&target).map(|it| it.0).into_iter().chain(inside);
                // A link to a directory above it would never end.
                for path in copies.filter(|_| !original.starts_with(&dir)) {
                    pending.push((format!("{name}{}", &path[target.len()..]), path, depth + 1));
                }
            }
            if pending.len() == before {
                self.omit(name.as_bytes(), LEADS_NOWHERE)?;
            } else if pending.len() > limits::ENTRIES {
                return Err(TreeError::TooManyEntries.to_string());
            }
        }
        for path in look_alikes(files.keys()) {
            files.remove(&path);
            let reason = "would share a name with another on a file system that ignores case";
            self.omit(path.as_str().as_bytes(), reason)?;
        }
        self.omitted.sort_unstable();
        Ok((Packer::pack(&files).map_err(|error| error.to_string())?, self.omitted))
    }
}

/// The files whose name, or that of a directory above them, has several spellings. None of them is
/// kept, since on some systems a module that asked for one would get another.
fn look_alikes<'a>(paths: impl Iterator<Item = &'a FilePath> + Clone) -> Vec<FilePath> {
    let names = |path: &'a FilePath| {
        std::iter::successors(Some(path.as_str()), |name| Some(name.rsplit_once('/')?.0))
    };
    let (mut spellings, mut ambiguous) = (BTreeMap::new(), BTreeSet::new());
    // The packer refuses more names than this anyway.
    let mut seen = BTreeSet::new();
    let distinct = paths.clone().flat_map(names).filter(|name| seen.insert(*name));
    for name in distinct.take(limits::ENTRIES) {
        if let Some(other) = spellings.insert(case_blind(name), name) {
            ambiguous.extend([name, other]);
        }
    }
    paths.filter(|path| names(path).any(|name| ambiguous.contains(name))).cloned().collect()
}

/// Where a path leads once every link on the way is followed, unless that is outside.
fn follow(nodes: &BTreeMap<String, Node>, path: &str) -> Option<String> {
    let (mut reached, mut links) = (String::new(), 0);
    let mut ahead: Vec<&str> = path.rsplit('/').collect();
    for _ in 0..LINK_STEPS {
        let parent = reached.len();
        match ahead.pop() {
            None => return Some(reached),
            Some("" | ".") => {}
            Some("..") if parent == 0 => return None,
            Some("..") => reached.truncate(reached.rfind('/').unwrap_or(0)),
            Some(name) => reached.extend([if parent == 0 { "" } else { "/" }, name]),
        }
        if let Some(Node::Link(target)) = nodes.get(&reached) {
            if target.starts_with('/') || links == LINK_DEPTH {
                return None;
            }
            links += 1;
            reached.truncate(parent);
            ahead.extend(target.rsplit(['/', '\\']));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack(links: &[(&str, &str)]) -> Result<(Vec<String>, usize), String> {
        let mut loose = Loose::default();
        for name in ["./main.tf", "shared/a.txt", "odd:name", ".git/config"] {
            loose.add_file(name.as_bytes(), 0o644, &b"x"[..])?;
        }
        for (name, target) in links {
            loose.add_link(name.as_bytes(), target.as_bytes())?;
        }
        let (packed, omitted) = loose.pack()?;
        Ok((packed.tree.files().map(|(path, _)| path.to_string()).collect(), omitted.len()))
    }

    #[test]
    fn links_inside_become_copies() {
        let links = [("m/v.tf", "../main.tf"), ("m/d", "../shared"), ("b", "m/d/../shared/a.txt")];
        let (files, omitted) = pack(&links).unwrap();
        assert_eq!(files, ["b", "m/d/a.txt", "m/v.tf", "main.tf", "shared/a.txt"]);
        assert_eq!(omitted, 1);
    }

    #[test]
    fn other_links_are_left_out_unless_they_are_configuration() {
        for target in ["/shared/a.txt", "../../main.tf", "missing", "link", ".", ".."] {
            let (files, omitted) = pack(&[("shared/link", target)]).unwrap();
            assert_eq!((files.len(), omitted), (2, 2), "{target}");
            assert!(pack(&[("shared/link.tf", target)]).unwrap_err().contains("link.tf"));
        }
    }

    #[test]
    fn names_that_differ_only_in_case_are_left_out_unless_they_are_configuration() {
        let copies = |names: [&'static str; 2]| pack(&names.map(|name| (name, "../main.tf")));
        for names in [["d/NOTES", "d/notes"], ["Docs/a", "docs/b"], ["d/\u{e9}", "d/e\u{301}"]] {
            let (files, omitted) = copies(names).unwrap();
            assert_eq!(files, ["main.tf", "shared/a.txt"]);
            assert_eq!(omitted, 3);
        }
        for names in [["d/a.tf", "d/A.TF"], ["D/notes", "d/a.tf"]] {
            assert!(copies(names).unwrap_err().contains("\"d/a.tf\" would share a name"));
        }
    }

    #[test]
    fn a_link_or_a_name_of_any_length_is_soon_dealt_with() {
        for target in ["a/".repeat(1 << 20), "./".repeat(LINK_STEPS) + "main.tf"] {
            let (files, omitted) = pack(&[("link", &target)]).unwrap();
            assert_eq!((files.len(), omitted), (2, 2));
        }
        let refusal = pack(&[(&"a/".repeat(1 << 20), "main.tf")]).unwrap_err();
        assert!(refusal.contains("past the limit") && refusal.len() < 200);
    }

    #[test]
    fn links_cannot_multiply_without_end() {
        let names = ["a/1", "a/2", "a/3", "b/1", "b/2", "b/3"];
        let links = names.map(|name| (name, if name.starts_with('a') { "../b" } else { "../a" }));
        assert!(pack(&links).unwrap_err().contains("limit"));
    }
}
