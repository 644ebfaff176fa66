//! Reads the files of one commit, and those of its submodules.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use wardian_package::{TreeError, limits};

use wardian_stock::Loose;

use super::process::{Git, not_started};
use crate::source::GitSource;
use crate::store::Store;

const SUBMODULE_DEPTH: usize = 8;

pub(in crate::catalogue) struct Commit {
    /// In full.
    pub(in crate::catalogue) id: String,
    /// The committer's word, in seconds since the Unix epoch.
    pub(in crate::catalogue) time: Option<i64>,
}

/// Adds the commit's files to `files`.
pub(in crate::catalogue) fn read_commit(
    source: &GitSource,
    (commit, id_length): (&str, usize),
    store: &Store,
    files: &mut Loose,
) -> Result<Commit, String> {
    Reading { store, files }.commit(source, (commit, id_length), b"", 0)
}

struct Reading<'a> {
    store: &'a Store,
    files: &'a mut Loose,
}

impl Reading<'_> {
    fn commit(
        &mut self,
        source: &GitSource,
        (commit, id_length): (&str, usize),
        top: &[u8],
        depth: usize,
    ) -> Result<Commit, String> {
        let git = Git::new(source, self.store, Some(id_length))?;
        git.fetch(commit)?;
        let mut objects = Objects::open(&git)?;
        let found = objects.read(&format!("{commit}^{{commit}}"));
        let (id, text) = found.map_err(|_| format!("it has no commit {commit}"))?;
        let submodules = self.trees(&mut objects, &id, top)?;
        if !submodules.is_empty() && depth == SUBMODULE_DEPTH {
            return Err(format!("its submodules nest deeper than the limit of {SUBMODULE_DEPTH}"));
        }
        let urls = if submodules.is_empty() { HashMap::new() } else { submodule_urls(&git, &id) };
        for (path, commit) in submodules {
            let name = String::from_utf8_lossy(&path[top.len()..]);
            match urls.get(&*name) {
                Some(url) => {
                    let (top, pinned) = ([&path[..], b"/"].concat(), (&*commit, commit.len()));
                    let read = submodule(source, url)
                        .and_then(|source| self.commit(&source, pinned, &top, depth + 1));
                    read.map_err(|reason| format!("the submodule {name:?}: {reason}"))?;
                }
                None => self.files.omit(&path, "is a submodule that git would not fetch")?,
            }
        }
        let text = String::from_utf8_lossy(&text);
        let committer = text.lines().find(|line| line.starts_with("committer "));
        Ok(Commit { id, time: committer.and_then(|line| line.rsplit(' ').nth(1)?.parse().ok()) })
    }

    /// Returns the path and the commit of each submodule.
    fn trees(
        &mut self,
        objects: &mut Objects,
        commit: &str,
        top: &[u8],
    ) -> Result<Vec<(Vec<u8>, String)>, String> {
        let mut submodules = Vec::new();
        let mut pending = vec![(top.to_vec(), format!("{commit}^{{tree}}"))];
        while let Some((dir, tree)) = pending.pop() {
            let (_, listing) = objects.read(&tree)?;
            let mut rest = &listing[..];
            while !rest.is_empty() {
                let entry = tree_entry(&mut rest, commit.len() / 2);
                let (mode, name, id) = entry.ok_or("one of its trees is damaged")?;
                let path = [&dir, name].concat();
                match mode & 0o170_000 {
                    _ if path.len() > limits::PATH_BYTES => {
                        return Err("one of its paths is past the length limit".into());
                    }
                    0o040_000 => {
                        self.files.charge(&path, 0)?;
                        pending.push(([&path[..], b"/"].concat(), id));
                    }
                    0o160_000 => {
                        self.files.charge(&path, 0)?;
                        submodules.push((path, id));
                    }
                    0o120_000 => self.files.add_link(&path, &objects.read(&id)?.1)?,
                    _ => self.files.add_file(&path, mode, &objects.read(&id)?.1[..])?,
                }
            }
        }
        Ok(submodules)
    }
}

/// Takes `MODE NAME\0ID` off the front of a tree.
fn tree_entry<'t>(tree: &mut &'t [u8], id_bytes: usize) -> Option<(u32, &'t [u8], String)> {
    let (head, rest) = tree.split_at(memchr::memchr(0, tree)?);
    let (mode, name) = head.split_at(memchr::memchr(b' ', head)?);
    let (id, rest) = rest[1..].split_at_checked(id_bytes)?;
    *tree = rest;
    Some((u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()?, &name[1..], hex::encode(id)))
}

/// By path, without those that `.gitmodules` says not to update.
fn submodule_urls(git: &Git<'_>, commit: &str) -> HashMap<String, String> {
    let blob = format!("--blob={commit}:.gitmodules");
    let listing = git.run(&["config", "--no-includes", "--null", "--list", &blob]);
    let listing = listing.unwrap_or_default();
    let settings: HashMap<_, _> =
        listing.split('\0').filter_map(|it| it.split_once('\n')).collect();
    let urls = settings.iter().filter_map(|(key, path)| {
        let name = key.strip_suffix(".path")?;
        let setting = |field| settings.get(format!("{name}.{field}").as_str()).copied();
        let url = setting("url").filter(|_| setting("update") != Some("none"))?;
        Some((path.to_string(), url.to_owned()))
    });
    urls.collect()
}

fn submodule(parent: &GitSource, url: &str) -> Result<GitSource, String> {
    if url.starts_with("./") || url.starts_with("../") {
        let (mut source, mut base) = (parent.clone(), parent.url.clone());
        base.set_path(&format!("{}/", parent.url.path().trim_end_matches('/')));
        source.url = base.join(url).map_err(|error| error.to_string())?;
        return Ok(source);
    }
    let source = GitSource::parse(url, "").map_err(|error| error.detail)?;
    if source.url.scheme() == "file" && parent.url.scheme() != "file" {
        return Err("a repository elsewhere may not name this machine's files".into());
    }
    Ok(source)
}

/// A `git cat-file` that answers one request after another.
struct Objects {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    fn open(git: &Git<'_>) -> Result<Self, String> {
        let mut command = git.command(&["cat-file", "--batch"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(not_started)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, answers) = pipes.expect("both streams were made pipes");
        Ok(Self { child, requests, answers: BufReader::new(answers) })
    }

    /// An object's id and bytes.
    fn read(&mut self, name: &str) -> Result<(String, Vec<u8>), String> {
        let unreadable = |error: io::Error| format!("git cannot read {name}: {error}");
        self.requests.write_all(format!("{name}\n").as_bytes()).map_err(unreadable)?;
        let mut head = String::new();
        self.answers.read_line(&mut head).map_err(unreadable)?;
        let [id, _, size] = head.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(unreadable(io::ErrorKind::NotFound.into()));
        };
        let size = size.parse().ok().filter(|size| *size as u64 <= limits::UNPACKED_BYTES);
        let size: usize = size.ok_or_else(|| TreeError::TooLarge(name.into()).to_string())?;
        let mut bytes = vec![0; size + 1];
        self.answers.read_exact(&mut bytes).map_err(unreadable)?;
        bytes.pop();
        Ok((id.to_owned(), bytes))
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = (self.child.kill(), self.child.wait());
    }
}
