//! Where a path really leads.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use crate::CONFIGURED;

/// The limit that Linux has.
const MAX_LINKS: usize = 40;

/// Follows every `..` and link of `path` from `base`, which must itself be free of them.
///
/// Unlike [`fs::canonicalize`], this works for files that do not exist yet, and it follows a
/// dangling link to where a write would land.
pub fn resolve(base: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut real = base.to_owned();
    follow(&mut real, path, &mut 0)?;
    Ok(real)
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
    for component in path.components() {
        step(real, component);
        if let Component::Normal(_) = component
            && let Ok(target) = fs::read_link(&real)
        {
            *links += 1;
            if *links > MAX_LINKS {
                return Err(io::Error::other("it leads through too many symbolic links"));
            }
            real.pop();
            follow(real, &target, links)?;
        }
    }
    Ok(())
}

/// Puts the user's home directory in place of a leading `~`.
pub fn expand(path: &Path) -> Cow<'_, Path> {
    let below_home = path.strip_prefix("~").ok();
    below_home.and_then(|rest| Some(env::home_dir()?.join(rest))).map_or(path.into(), Cow::Owned)
}

/// The reverse of [`expand`], so that a suggested grant suits every user.
pub fn abbreviate(real: &Path) -> Cow<'_, Path> {
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    let rest =
        home.filter(|home| home.parent().is_some()).and_then(|it| real.strip_prefix(it).ok());
    rest.map_or(real.into(), |rest| Path::new("~").join(rest).into())
}

/// Joins without looking at the disk, so that links are not followed.
pub fn join(base: &Path, path: &Path) -> PathBuf {
    let mut joined = base.to_owned();
    path.components().for_each(|component| step(&mut joined, component));
    joined
}

fn step(path: &mut PathBuf, component: Component<'_>) {
    match component {
        Component::CurDir => {}
        Component::ParentDir if path.has_root() || path.file_name().is_some() => {
            path.pop();
        }
        _ => path.push(component),
    }
}

/// Whether `path` is `grant` or below it, going by spelling alone.
pub fn covers(grant: &Path, path: &Path) -> bool {
    if [grant, path].contains(&Path::new(CONFIGURED)) {
        return grant == path;
    }
    let [grant, path] = [grant, path].map(|path| join(Path::new(""), &expand(path)));
    let descends = |rest: &Path| rest.components().all(|c| matches!(c, Component::Normal(_)));
    path.strip_prefix(grant).is_ok_and(descends)
}
