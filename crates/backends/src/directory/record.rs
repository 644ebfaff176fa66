//! Which backend a working directory was last used with. Secrets are kept in the user's own
//! directory instead, since `.terraform` gets cached, uploaded and shared.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, path};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wardian_files::{if_present, write_private};
use wardian_state::Workspace;
use wardian_syntax::Diagnostic;

use super::{Directory, Setup, cannot};
use crate::digest::fingerprint;
use crate::target::unsupported;
use crate::{Given, Target, is_supported};

const FORMAT: u32 = 1;
const FILE: &str = "wardian-backend.json";
const STOCK_FILE: &str = "terraform.tfstate";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    format: u32,
    #[serde(rename = "type")]
    pub kind: String,
    pub location: String,
    pub identity: String,
    settings: Given,
    overridden: BTreeSet<String>,
    secrets: BTreeSet<String>,
    /// Tells when a stock client has initialised the directory again.
    stock: Option<String>,
    #[serde(skip)]
    is_stock: bool,
}

#[derive(Serialize, Deserialize)]
struct Secrets {
    format: u32,
    /// They are given to no other backend.
    identity: String,
    settings: Given,
}

#[derive(Deserialize)]
struct StockFile {
    backend: Option<Stock>,
}

#[derive(Deserialize)]
struct Stock {
    r#type: String,
    config: Option<Given>,
}

impl Record {
    /// Wardian's, or a stock client's if that ran `init` last.
    pub fn load(dir: &Directory) -> Result<Option<Self>, Diagnostic> {
        let (own, stock) = (read_own::<Self>(&dir.data_dir.join(FILE))?, stock(dir)?);
        let is_current = |own: &Self| stock.is_none() || own.stock == stock.as_ref().map(stamp);
        if let Some(own) = own.filter(is_current) {
            return Ok(Some(own));
        }
        let Some(setup) = stock else { return Ok(None) };
        if !is_supported(&setup.kind) {
            let summary = format!("This directory was initialised with the {} backend", setup.kind);
            return Err(Diagnostic::error(summary, unsupported(&setup.kind)));
        }
        let target = setup.target(&dir.data_dir).ok();
        Ok(Some(Self {
            location: target
                .as_ref()
                .map_or(setup.kind.clone(), |it| it.location(&Workspace::default())),
            identity: target.map(|target| target.identity()).unwrap_or_default(),
            kind: setup.kind,
            settings: setup.settings,
            is_stock: true,
            ..Self::default()
        }))
    }

    /// Completes the block with what `init` was given. A stock client does not say which settings
    /// those were, so it supplies all that the block leaves out.
    pub fn complete(&self, dir: &Directory, setup: &mut Setup) -> Result<(), Diagnostic> {
        if self.kind != setup.kind || setup.is_implied() {
            return Ok(());
        }
        let mut settings = self.settings.clone();
        if !self.overridden.is_disjoint(&self.secrets) {
            settings.extend(self.load_secrets(dir)?);
        }
        for (name, value) in settings {
            if self.overridden.contains(&name)
                || (self.is_stock && !setup.settings.contains_key(&name))
            {
                setup.override_with(name, value);
            }
        }
        Ok(())
    }

    /// The backend as it was, to move states out of.
    pub fn target(&self, dir: &Directory) -> Result<Target, Diagnostic> {
        let mut settings = self.settings.clone();
        if !self.secrets.is_empty() {
            settings.extend(self.load_secrets(dir)?);
        }
        Setup::new(&self.kind, settings).target(&dir.data_dir)
    }

    fn load_secrets(&self, dir: &Directory) -> Result<Given, Diagnostic> {
        let secrets = read_own::<Secrets>(&secrets_path(dir)?)?;
        let secrets = secrets.filter(|it| it.identity == self.identity);
        secrets.map(|secrets| secrets.settings).ok_or_else(|| {
            let names = self.secrets.iter().cloned().collect::<Vec<_>>().join(", ");
            let detail = format!(
                "`init` was given {names}, and secrets stay with the user and the directory that it \
                 ran for. Run `wardian init -reconfigure` here, with the same -backend-config options."
            );
            Diagnostic::error("The backend's secrets are not here", detail)
        })
    }

    pub fn save(dir: &Directory, setup: &Setup, target: &Target) -> Result<(), Diagnostic> {
        let ((settings, secrets), identity) = (setup.split(), target.identity());
        let record = Self {
            format: FORMAT,
            kind: setup.kind.clone(),
            location: target.location(&Workspace::default()),
            identity: identity.clone(),
            settings,
            overridden: setup.overridden.clone(),
            secrets: secrets.keys().cloned().collect(),
            stock: stock(dir).ok().flatten().as_ref().map(stamp),
            is_stock: false,
        };
        match secrets.is_empty() {
            true => _ = fs::remove_file(secrets_path(dir)?),
            false => write(
                &secrets_path(dir)?,
                &Secrets { format: FORMAT, identity, settings: secrets },
            )?,
        }
        write(&dir.data_dir.join(FILE), &record)
    }
}

pub fn is_present(data_dir: &Path) -> bool {
    [FILE, STOCK_FILE].iter().any(|name| data_dir.join(name).exists())
}

fn stock(dir: &Directory) -> Result<Option<Setup>, Diagnostic> {
    let backend = read::<StockFile>(&dir.data_dir.join(STOCK_FILE))?.and_then(|file| file.backend);
    Ok(backend.map(|Stock { r#type, config }| {
        let mut settings = config.unwrap_or_default();
        settings.retain(|_, value| !value.is_null());
        Setup::new(&r#type, settings)
    }))
}

fn stamp(setup: &Setup) -> String {
    fingerprint(format!("{} {}", setup.kind, serde_json::Value::from(setup.split().0)))
}

/// By the directory's own path, so that no file in a checkout can ask for another's secrets.
fn secrets_path(dir: &Directory) -> Result<PathBuf, Diagnostic> {
    let private = dir.private.clone()?;
    let directory =
        path::absolute(&dir.data_dir).map_err(cannot("Cannot find the working directory"))?;
    Ok(private
        .join("backends")
        .join(fingerprint(directory.as_os_str().as_encoded_bytes()) + ".json"))
}

/// The format is looked at first, since a newer one may have any shape.
fn read_own<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Diagnostic> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    if read::<Versioned>(path)?.is_some_and(|file| file.format != FORMAT) {
        let detail = "A newer Wardian initialised this directory. Use that, or run `wardian init -reconfigure`.";
        return Err(Diagnostic::error("Cannot read the backend's settings", detail));
    }
    read(path)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Diagnostic> {
    let summary = || format!("Cannot use the backend settings in {}", path.display());
    match if_present(fs::read(path)).map_err(|error| cannot(summary())(error))? {
        None => Ok(None),
        Some(text) => serde_json::from_slice(&text).map_err(|_| {
            Diagnostic::error(summary(), "The file is damaged. Run `wardian init -reconfigure`.")
        }),
    }
}

fn write(path: &Path, contents: &impl Serialize) -> Result<(), Diagnostic> {
    let fill = |file: &mut fs::File| file.write_all(&serde_json::to_vec_pretty(contents)?);
    let written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| write_private(path, fill));
    written.map(drop).map_err(cannot(format!("Cannot write {}", path.display())))
}
