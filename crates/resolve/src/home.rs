use std::env;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use etcetera::BaseStrategy;
use wardian_syntax::Diagnostic;

use crate::Result;
use crate::cli_config::CliConfig;

/// Where one user's keys, credentials and caches live. Nothing is created until it is written.
#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    cache: PathBuf,
    compile_cache: PathBuf,
    cli_config_file: Option<PathBuf>,
    cli_config: Arc<OnceLock<Result<CliConfig>>>,
}

impl Home {
    /// `WARDIAN_HOME`, or else the platform's user directories. Call it before changing
    /// directory, since the variables may hold relative paths.
    pub fn locate() -> Result<Self> {
        let mut home = match directory_in("WARDIAN_HOME")? {
            Some(dir) => Self::at(&dir),
            None => {
                let platform = etcetera::choose_base_strategy().map_err(|error| {
                    Diagnostic::error("No home directory", format!("{error}. Set WARDIAN_HOME."))
                })?;
                let (config, cache) = (platform.config_dir(), platform.cache_dir());
                Self::split(config.join("wardian"), cache.join("wardian"))
            }
        };
        if let Some(dir) = directory_in("WARDIAN_COMPILE_CACHE")? {
            home.compile_cache = dir;
        }
        home.cli_config_file = directory_in("TF_CLI_CONFIG_FILE")?;
        Ok(home)
    }

    /// Keeps everything under one directory.
    pub fn at(dir: &Path) -> Self {
        Self::split(dir.to_owned(), dir.to_owned())
    }

    fn split(config: PathBuf, cache: PathBuf) -> Self {
        let (cli_config_file, cli_config) = Default::default();
        Self { compile_cache: cache.join("compiled"), config, cache, cli_config_file, cli_config }
    }

    pub(crate) fn with_plugin_dirs(self, dirs: &[PathBuf]) -> Self {
        if dirs.is_empty() {
            return self;
        }
        let config = CliConfig::load(self.cli_config_file.as_deref());
        Self { cli_config: Arc::new(config.map(|it| it.with_mirrors(dirs)).into()), ..self }
    }

    /// The stock clients' settings, read when first needed.
    pub(crate) fn cli_config(&self) -> Result<&CliConfig> {
        let load = || CliConfig::load(self.cli_config_file.as_deref());
        self.cli_config.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// The directories that no grant may cover and no package may include.
    pub fn directories(&self) -> [&Path; 3] {
        [&self.config, &self.cache, &self.compile_cache]
    }

    /// Where the sandbox keeps compiled components.
    pub fn compile_cache(&self) -> &Path {
        &self.compile_cache
    }

    pub fn signing_key_file(&self) -> PathBuf {
        self.config.join("signing.key")
    }

    pub(crate) fn credentials_dir(&self) -> PathBuf {
        self.config.join("credentials")
    }

    pub(crate) fn store_dir(&self) -> PathBuf {
        self.cache.join("store-v1")
    }
}

fn directory_in(variable: &str) -> Result<Option<PathBuf>> {
    let dir = env::var_os(variable).filter(|value| !value.is_empty()).map(path::absolute);
    dir.transpose().map_err(|e| Diagnostic::error(format!("Invalid {variable}"), e.to_string()))
}
