//! What ties a root to other roots and to files. Each root's own process works this out.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};

use serde::{Deserialize, Serialize};
use wardian_backends::directory::remote_state;
use wardian_backends::{Target, is_supported};
use wardian_grants::{FILE_NAME, Settings};
use wardian_lang::{Config, RootValues, VarFlag};
use wardian_policy::{Declared, Source};
use wardian_roots::real_path;
use wardian_state::Workspace;
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

use crate::references::{self, Read};

/// Where one workspace's state is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// A URL without secrets, or a file's real path.
    pub location: String,
    /// Tells apart two servers that use one location. Settings that do not matter can change it too.
    pub site: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Links {
    /// Its own state, if the backend could be worked out.
    pub home: Option<Place>,
    pub reads: BTreeSet<Place>,
    /// The files and directories that bear on its plan, other than through a literal module source.
    pub inputs: Vec<PathBuf>,
    /// Why the rest may be incomplete.
    pub errors: Option<String>,
}

impl Place {
    pub fn of(target: &Target, workspace: &Workspace) -> Self {
        let location = target.location(workspace);
        match target {
            Target::Remote(_) => Self { location, site: target.identity() },
            Target::Local(_) => {
                let path = real_path(&path::absolute(location).unwrap_or_default());
                Self { location: path.display().to_string(), site: String::new() }
            }
        }
    }

    fn read_by(
        Read { backend, config, workspace, .. }: &Read,
        data_dir: &Path,
    ) -> Result<Self, String> {
        let workspace = workspace.as_deref().map_or(Ok(Workspace::default()), str::parse);
        let workspace = workspace.map_err(|error| error.to_string())?;
        // No root can keep its state there, and the plan says why.
        if !is_supported(backend) {
            return Ok(Self { location: format!("a {backend} backend"), site: String::new() });
        }
        Ok(Self::of(&remote_state(backend, config, data_dir)?, &workspace))
    }
}

impl Links {
    /// Adds each read that can be worked out from variables and locals. Gives errors for the others.
    pub fn add_reads(
        &mut self,
        config: &Config,
        sources: &Sources,
        values: &dyn RootValues,
        data_dir: &Path,
    ) -> Diagnostics {
        let (reads, mut errors) = references::reads(config, sources, values);
        for read in reads {
            match Place::read_by(&read, data_dir) {
                Ok(place) => _ = self.reads.insert(place),
                Err(why) => {
                    errors.push(Diagnostic::error("Invalid remote state", why).at(read.span))
                }
            }
        }
        errors
    }

    /// Adds the settings, policies, variable files and computed modules of the root in `here`.
    pub fn add_inputs(
        &mut self,
        here: &Path,
        config: &Config,
        settings: Option<&Settings>,
        variables: &[VarFlag],
    ) {
        // One that is nearer than today's may have been deleted.
        let farthest = settings.map(Settings::path).filter(|it| it.exists()).and_then(Path::parent);
        let searched = here.ancestors().filter(|dir| farthest.is_none_or(|it| dir.starts_with(it)));
        self.inputs.extend(searched.map(|dir| dir.join(FILE_NAME)));
        let declared = settings.iter().filter_map(|settings| Declared::read(settings).ok());
        let policies = declared.flat_map(|it| it.sets).filter_map(|set| match set.source {
            Source::Directory(dir) => Some(dir),
            _ => None,
        });
        let files = variables.iter().filter_map(|flag| match flag {
            VarFlag::File(path) => Some(path.clone()),
            VarFlag::Var(_) => None,
        });
        let computed = config.walk().flat_map(|caller| {
            let calls = caller.module.calls.values().filter(|call| call.computed.is_some());
            calls.filter_map(|call| caller.children.get(&call.name)).flat_map(Config::walk)
        });
        let inputs = policies.chain(files).chain(computed.map(|it| it.files.dir.clone()));
        self.inputs.extend(inputs.map(|path| here.join(path)));
    }
}
