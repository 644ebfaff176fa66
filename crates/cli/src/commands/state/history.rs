//! `state history`, `state diff` and `state rollback`

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use wardian_addr::Mode;
use wardian_report::{Schemas, text};
use wardian_state::history::{self, Entry};
use wardian_state::{Backup, Session, State};
use wardian_text::indented;

use crate::failure::Failure;
use crate::options::{StateFile, UnusedVariables, Variables, WriteOptions};
use crate::project::Project;
use crate::providers::used_by;
use crate::storage::Storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian state history -limit=5")]
pub struct History {
    /// List at most this many versions
    #[arg(long, value_name = "N", default_value = "25")]
    limit: NonZeroUsize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    file: StateFile,
    #[command(flatten)]
    _variables: UnusedVariables,
}

impl History {
    pub fn run(self, ui: &Ui) -> Result<(), Failure> {
        let mut store = Storage::find(ui)?.reading(&self.file).store()?;
        let versions = store.versions()?;
        let older = versions.len().saturating_sub(self.limit.get());
        let entries = versions.into_iter().take(self.limit.get());
        let entries = entries.map(|version| Entry::read(store.as_mut(), version));
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        if self.json {
            let versions: Vec<_> = entries.iter().map(as_json).collect();
            ui.say(serde_json::json!({ "format_version": "1.0", "versions": versions }));
            return Ok(());
        }
        let Some(newest) = entries.first() else {
            ui.say("No state.");
            return Ok(());
        };
        ui.say("SERIAL  WRITTEN               OBJECTS  VERSION");
        entries.iter().for_each(|entry| ui.say(row(entry, newest)));
        if older > 0 {
            ui.note(format_args!("{older} older versions are not shown. Use -limit."));
        }
        Ok(())
    }
}

fn as_json(entry: &Entry) -> serde_json::Value {
    serde_json::json!({
        "id": entry.version.id,
        "written": format!("{:.0}", entry.version.written),
        "size": entry.version.size,
        "serial": entry.serial,
        "lineage": entry.lineage,
        "objects": entry.objects,
        "encrypted": entry.is_encrypted,
    })
}

fn row(entry: &Entry, newest: &Entry) -> String {
    let or_dash = |number: Option<u64>| number.map_or("-".to_owned(), |it| it.to_string());
    let is_foreign =
        entry.lineage.as_ref().zip(newest.lineage.as_ref()).is_some_and(|(a, b)| a != b);
    let notes = [
        (entry.is_encrypted, " (encrypted)"),
        (!entry.is_encrypted && entry.objects.is_none(), " (unreadable)"),
        (is_foreign, " (another lineage)"),
    ];
    format!(
        "{:>6}  {:.0}  {:>7}  {}{}",
        or_dash(entry.serial),
        entry.version.written,
        or_dash(entry.objects),
        text::printable(&entry.version.id),
        notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect::<String>()
    )
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian state diff 12 15")]
pub struct Diff {
    /// A serial or a version from `state history` [default: the one before the current state]
    from: Option<String>,
    /// Another [default: the current state]
    to: Option<String>,
    #[command(flatten)]
    file: StateFile,
    #[command(flatten)]
    variables: Variables,
}

impl Diff {
    pub fn run(self, ui: &Ui) -> Result<(), Failure> {
        let project = Project::load(ui, &self.variables)?;
        let storage = project.storage()?.reading(&self.file);
        let (current, cipher) = (storage.require()?, storage.encryption.named_state());
        let mut store = storage.store()?;
        let mut find = |name| history::find(store.as_mut(), cipher.as_deref(), &current, name);
        let from = find(self.from.as_deref())?;
        let to = self.to.as_deref().map(|name| find(Some(name))).transpose()?;
        let to = to.as_ref().unwrap_or(&current);
        if from.lineage != to.lineage {
            let detail =
                "They are not versions of one state, so their serials say nothing of order.";
            ui.warn("The two have different lineages", detail);
        }
        ui.say(format_args!("From serial {} to serial {}:", from.serial, to.serial));
        show(&project, (&from, to), ui).map(drop)
    }
}

/// An old version may use a provider that is gone, whose objects are then only named.
fn show(project: &Project<'_>, states: (&State, &State), ui: &Ui) -> Result<bool, Failure> {
    let providers: BTreeSet<_> = used_by(states.0).chain(used_by(states.1)).collect();
    let found = providers.into_iter().filter_map(|it| project.providers.schemas([it]).ok());
    let schemas: Schemas = found.flatten().collect();
    Ok(text::state_diff(&mut ui.out(), states, &schemas, ui.style())?)
}

#[derive(clap::Args)]
#[command(after_help = "Only the state changes, and no real object.\n\n\
                        Example:\n  wardian state rollback 12")]
pub struct Rollback {
    /// A serial or a version from `state history` [default: the one before the current state]
    version: Option<String>,
    /// Do not ask first
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    write: WriteOptions,
    #[command(flatten)]
    variables: Variables,
}

impl Rollback {
    pub fn run(self, ui: &Ui) -> Result<(), Failure> {
        let project = Project::load(ui, &self.variables)?;
        let storage = project.storage()?.writing(&self.write, Backup::Timestamped);
        let mut session = storage.open(ui, self.write.lock.locking("state-rollback"))?;
        let earlier =
            session.earlier(self.version.as_deref(), storage.encryption.state().as_deref())?;
        let serial = earlier.serial;
        if session.state().same_content(&earlier) {
            ui.say(format_args!("The state already has the contents of serial {serial}."));
            return Ok(());
        }
        ui.say(format_args!("From serial {} back to serial {serial}:", session.state().serial));
        show(&project, (session.state(), &earlier), ui)?;
        warn_of_forgotten(&session, &earlier, ui);
        let question = "\nDo you want to roll the state back?\n  Wardian will write these changes \
                        to the state, and change no real object.";
        if !self.auto_approve && !ui.confirm(question, "-auto-approve")? {
            return Err(Failure::new("Rollback cancelled", "The state was left as it is."));
        }
        session.save(earlier)?;
        let new = session.close()?.serial;
        ui.say(format_args!("\nSerial {new} now has the contents of serial {serial}."));
        Ok(())
    }
}

fn warn_of_forgotten(session: &Session, earlier: &State, ui: &Ui) {
    let forgotten = session.state().objects.iter().filter(|(addr, object)| {
        addr.instance.resource.mode() == Mode::Managed
            && earlier.objects.get(addr).is_none_or(|old| old.id() != object.id())
    });
    let forgotten = indented(forgotten.map(|(addr, _)| addr));
    if !forgotten.is_empty() {
        let detail = format!(
            "If the objects that are now at these addresses exist, nothing will manage them. Import \
             them again, or delete them:\n\n{forgotten}"
        );
        ui.warn("The state will forget objects", detail);
    }
}
