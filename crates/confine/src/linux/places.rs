//! The few places that Landlock leaves to a provider: programs, libraries and its own directory.
//!
//! Grants are not among them. Landlock cannot leave a state file out of a granted directory, learn
//! a path after the start, or say what it refused, so the broker opens granted files instead.

use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset,
    RulesetAttr, RulesetCreatedAttr, Scope,
};
use wardian_grants::Access;

use crate::policy::Policy;

/// What programs and libraries are installed in, and the names below such a prefix.
const PREFIXES: [&str; 3] = ["/", "/usr", "/usr/local"];
const PROGRAMS: [&str; 2] = ["bin", "sbin"];
const LIBRARIES: [&str; 3] = ["lib", "lib64", "libexec"];

const OTHER_SOFTWARE: [&str; 6] = [
    "/usr/share",
    "/usr/local/share",
    "/usr/local/aws-cli",
    "/nix/store",
    "/snap",
    "/home/linuxbrew/.linuxbrew/Cellar",
];

const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

/// Programs outside a `bin` take a rule each, and WSL puts thousands of Windows' on the `PATH`.
const MAX_LOOSE_ENTRIES: usize = 500;

pub struct Places {
    pub private: PathBuf,
    /// May be read and run. No path has a link in it.
    software: Vec<PathBuf>,
}

impl Places {
    pub fn new(policy: &Policy, program: &Path, private: &Path) -> Self {
        let names = || PROGRAMS.iter().chain(&LIBRARIES);
        let system =
            PREFIXES.iter().flat_map(|it| names().map(move |name| Path::new(it).join(name)));
        let mut dirs = Vec::from_iter(system.chain(OTHER_SOFTWARE.map(PathBuf::from)));
        let mut software = vec![program.to_owned()];
        let mut hidden = policy.rights.private_places();
        if policy.runs_programs() {
            let (installed, loose) = search_path(&hidden);
            dirs.extend(installed);
            software.extend(granted_programs(policy));
            software.extend(loose.iter().flat_map(|dir| programs_in(dir)));
        }
        let mut dirs = Vec::from_iter(dirs.iter().flat_map(fs::canonicalize));
        dirs.sort_unstable();
        dirs.dedup();
        // Should the home directory lie among them, only what is on the `PATH` is let through.
        hidden.extend(env::home_dir().and_then(|home| home.canonicalize().ok()));
        dirs.into_iter().for_each(|dir| carve(dir, &hidden, &mut software));
        Self { private: private.into(), software }
    }

    pub fn is_software(&self, real: &Path) -> bool {
        self.software.iter().any(|place| real.starts_with(place))
    }

    /// There is none if the kernel's Landlock is missing or too old.
    pub fn ruleset(&self) -> io::Result<Option<OwnedFd>> {
        let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let Ok(ruleset) = required.handle_access(AccessFs::from_all(ABI::V2)) else {
            return Ok(None);
        };
        // The filter and the broker stop all that newer kernels add here. This is a second lock.
        let ruleset = (ruleset.set_compatibility(CompatLevel::BestEffort))
            .handle_access(AccessFs::from_all(ABI::V6))
            .and_then(|ruleset| ruleset.scope(Scope::from_all(ABI::V6))?.create());
        let mut ruleset = ruleset.map_err(io::Error::other)?;
        let mut allow = |path: &Path, access: BitFlags<AccessFs>| match PathFd::new(path) {
            Ok(place) => (&mut ruleset).add_rule(PathBeneath::new(place, access)).map(drop),
            Err(_) => Ok(()),
        };
        let own = AccessFs::from_all(ABI::V3) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
        let device = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate;
        (self.software.iter().map(|place| (&**place, AccessFs::from_read(ABI::V2))))
            .chain(DEVICES.map(|path| (Path::new(path), device)))
            .chain([(&*self.private, own)])
            .try_for_each(|(path, access)| allow(path, access))
            .map_err(io::Error::other)?;
        Ok(ruleset.into())
    }
}

/// The `bin` directories on the `PATH` with the libraries beside them, and its other directories,
/// which may hold anything besides programs.
fn search_path(hidden: &[PathBuf]) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let path = env::var_os("PATH").unwrap_or_default();
    let dirs = env::split_paths(&path).filter(|dir| dir.is_absolute()).flat_map(fs::canonicalize);
    let (mut installed, loose): (Vec<_>, _) = dirs.partition(|dir| {
        PROGRAMS.iter().any(|name| dir.ends_with(name))
            && !hidden.iter().any(|place| dir.starts_with(place))
    });
    let prefixes = installed.iter().filter_map(|dir| dir.parent());
    let libraries = Vec::from_iter(prefixes.flat_map(|it| LIBRARIES.map(|name| it.join(name))));
    installed.extend(libraries);
    (installed, loose)
}

/// The programs that a `read` grant names, or that are directly in it or in its `bin`.
fn granted_programs(policy: &Policy) -> impl Iterator<Item = PathBuf> {
    let grants = policy.granted().read.iter().filter_map(|it| policy.rights.place(it.as_ref()));
    let programs = grants.flat_map(|place| {
        let inside = programs_in(&place).chain(programs_in(&place.join("bin")));
        inside.chain(Some(place).filter(|it| is_program(it)))
    });
    programs.filter_map(|path| policy.permit(Access::Read, &path)).map(|it| it.path().to_owned())
}

fn programs_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = dir.canonicalize().and_then(fs::read_dir).into_iter().flatten().flatten();
    let entries = Vec::from_iter(entries.take(MAX_LOOSE_ENTRIES + 1));
    let entries = Some(entries).filter(|all| all.len() <= MAX_LOOSE_ENTRIES).into_iter().flatten();
    entries.map(|entry| entry.path()).filter(|path| is_program(path))
}

fn is_program(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

/// Adds all of `place` but what is `hidden`, by listing what lies beside the way to it.
fn carve(place: PathBuf, hidden: &[PathBuf], kept: &mut Vec<PathBuf>) {
    if hidden.contains(&place) || place.is_symlink() {
        // A link leads to a place that has its own rule, or must have none.
    } else if hidden.iter().any(|it| it.starts_with(&place)) {
        let entries = fs::read_dir(place).into_iter().flatten().flatten();
        entries.for_each(|entry| carve(entry.path(), hidden, kept));
    } else {
        kept.push(place);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_inside_a_directory_of_software_is_left_out() {
        let top = tempfile::tempdir().unwrap();
        let at = |path: &str| top.path().join(path);
        for dir in ["a", "b/project/modules", "b/other"] {
            fs::create_dir_all(at(dir)).unwrap();
        }
        std::os::unix::fs::symlink("project", at("b/link")).unwrap();
        let mut kept = Vec::new();
        carve(top.path().into(), &[at("b/project")], &mut kept);
        kept.sort();
        assert_eq!(kept, [at("a"), at("b/other")]);
    }
}
