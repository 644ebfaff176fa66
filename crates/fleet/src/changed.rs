//! Which roots a change in git touches.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use wardian_roots::{LocalModule, Survey, git, real_path, repository_of};
use wardian_syntax::Diagnostic;

use crate::{Links, Result};

/// The indices of the roots that use a file which differs from where `HEAD` and `base` parted.
/// What is not yet committed counts too.
pub fn touched_since(
    base: &str,
    survey: &Survey,
    roots: &[&LocalModule],
    links: &[Links],
) -> Result<Vec<usize>> {
    let real = |path: &Path| real_path(&survey.top().join(path));
    let modules = BTreeSet::from_iter(survey.modules().map(|module| real(module.dir())));
    // A file belongs to the nearest module above it, and to each directory on the way there.
    let (mut owners, mut anywhere) = (BTreeSet::new(), BTreeSet::new());
    for file in changed_files(survey.top(), base)? {
        let nearest = file.ancestors().position(|dir| modules.contains(dir));
        let way = file.ancestors().take(nearest.map_or(usize::MAX, |steps| steps + 1));
        owners.extend(way.map(Path::to_owned));
        anywhere.extend(file.ancestors().map(Path::to_owned));
    }
    let is_touched = |index: &usize| {
        let root = roots[*index];
        let mut used = survey.used_by(root).into_iter().flat_map(|module| {
            let entries = fs::read_dir(real(module.dir())).into_iter().flatten().flatten();
            let symlinks = entries.filter(|it| it.file_type().is_ok_and(|it| it.is_symlink()));
            let named = paths_upwards(module).flat_map(|(is_own, path)| {
                let from_root = (!is_own).then(|| root.dir().join(&path));
                from_root.into_iter().chain([module.dir().join(path)])
            });
            let dirs = module.calls.iter().cloned().chain([module.dir().to_owned()]);
            dirs.chain(symlinks.map(|it| it.path())).chain(named)
        });
        used.any(|path| owners.contains(&real(&path)))
            || links[*index].inputs.iter().any(|path| anywhere.contains(&real(path)))
    };
    Ok((0..roots.len()).filter(is_touched).collect())
}

fn changed_files(dir: &Path, base: &str) -> Result<Vec<PathBuf>> {
    let top = repository_of(dir).ok_or_else(|| {
        let detail = format!("--changed-since needs one, and {} is in none.", dir.display());
        Diagnostic::error("No git repository", detail)
    })?;
    let run = |args: &[&str]| git::output(git::command_in(top).args(args));
    let fork = run(&["merge-base", "--end-of-options", base, "HEAD"]).map_err(|error| {
        let detail = format!(
            "{}\nCheck the name. A shallow clone must first fetch the history that it shares with HEAD.",
            error.detail
        );
        Diagnostic::error(format!("Cannot compare with {base:?}"), detail)
    })?;
    let changed = run(&["diff", "--name-only", "-z", "--no-renames", &fork, "--"])?;
    let new = run(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    let is_left_by_runs =
        |name: &str| name.split('/').any(|part| part == ".terraform" || part.contains(".tfstate"));
    let names = changed.split('\0').chain(new.split('\0').filter(|name| !is_left_by_runs(name)));
    Ok(names.filter(|name| !name.is_empty()).map(|name| top.join(name)).collect())
}

/// The strings that look like paths out of a module, as in `file("${path.module}/../keys/${x}")`,
/// each cut to the part that is literal, and with whether it is known to start from the module.
fn paths_upwards(module: &LocalModule) -> impl Iterator<Item = (bool, PathBuf)> {
    let pieces = module.files.files.iter().flat_map(|(_, text)| text.split(|byte| *byte == b'"'));
    pieces.filter_map(|piece| {
        let text = str::from_utf8(piece).ok()?;
        let (own, rooted) =
            (text.strip_prefix("${path.module}/"), text.strip_prefix("${path.root}/"));
        let path = own.or(rooted).unwrap_or(text).trim_start_matches("./");
        let literal = match path.split_once(['$', '*', '%']) {
            Some((start, _)) => start.rsplit_once('/')?.0,
            None => path,
        };
        literal.starts_with("..").then(|| (own.is_some(), literal.into()))
    })
}
