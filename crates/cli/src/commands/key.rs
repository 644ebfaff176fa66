//! `wardian key`

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use wardian_package::api::{KeyEnd, Unvouched};
use wardian_package::{Endorsement, Envelope, Namespace, PublicKey};
use wardian_resolve::{Steward, generate_signing_key, signing_key};
use wardian_text::one_line;

use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian key generate")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a signing key, and print its public half
    #[command(after_help = "Example:\n  wardian key generate")]
    Generate,
    /// Print the public half of the key that `publish` signs with
    #[command(after_help = "Example:\n  wardian key show")]
    Show,
    /// List a namespace's keys, and the releases that need countersigning
    #[command(after_help = "Example:\n  wardian key list registry.example.com/acme")]
    List {
        /// HOST/NAMESPACE
        namespace: Namespace,
    },
    /// Give a namespace its first owner key, or replace a lost one
    #[command(
        after_help = "Example:\n  wardian key register registry.example.com/acme ed25519:5f2c..."
    )]
    Register(Subject),
    /// Sign, with your key, that another may sign for a namespace
    #[command(after_help = "Examples:
  wardian key endorse registry.example.com/acme ed25519:91be... --name ada
  wardian key endorse registry.example.com/acme ed25519:07d4... --name ci --out ci.json")]
    Endorse(EndorseArgs),
    /// Send an endorsement that was made with --out
    #[command(after_help = "Example:\n  wardian key submit registry.example.com/acme ci.json")]
    Submit {
        /// HOST/NAMESPACE
        namespace: Namespace,
        file: PathBuf,
    },
    /// Stop a key from signing, for good; its releases stay valid
    #[command(after_help = "Example:
  wardian key retire registry.example.com/acme ed25519:91be... --reason 'Left the team'")]
    Retire(EndArgs),
    /// Void all that a key has signed, for good; its releases need countersigning
    #[command(after_help = "Example:
  wardian key compromise registry.example.com/acme ed25519:07d4... --reason 'Printed in a log'")]
    Compromise(EndArgs),
}

#[derive(clap::Args)]
struct Subject {
    /// HOST/NAMESPACE
    namespace: Namespace,
    /// The public key, as `wardian key show` prints it
    key: String,
}

impl Subject {
    /// Not left to clap, which would echo a secret key given by mistake.
    fn key(&self) -> Result<PublicKey, Failure> {
        self.key.parse().or_fail("Invalid key")
    }
}

#[derive(clap::Args)]
struct EndorseArgs {
    #[command(flatten)]
    subject: Subject,
    /// Whose key it is
    #[arg(long)]
    name: String,
    /// Let it endorse other keys too
    #[arg(long)]
    owner: bool,
    /// Write the endorsement to this new file, with no network and no login
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
struct EndArgs {
    #[command(flatten)]
    subject: Subject,
    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let home = ui.home()?;
    match args.command {
        Command::Generate => {
            ui.say(generate_signing_key(home)?);
            ui.note(format_args!(
                "The secret key is in {}. Back it up. In CI, put its contents in \
                 WARDIAN_SIGNING_KEY.",
                home.signing_key_file().display()
            ));
        }
        Command::Show => ui.say(signing_key(home)?.public()),
        Command::List { namespace } => list(&namespace, ui)?,
        Command::Register(subject) => {
            let (key, namespace) = (subject.key()?, subject.namespace);
            Steward::new(home, namespace.clone())?.register(key)?;
            ui.say(format_args!(
                "{key} is an owner key of {namespace}.\n\
                 Consumers who have pinned another must run:\n  wardian trust {namespace} {key}"
            ));
        }
        Command::Endorse(args) => endorse(args, ui)?,
        Command::Submit { namespace, file } => {
            announce(&Steward::new(home, namespace.clone())?.submit_file(&file)?, &namespace, ui);
        }
        Command::Retire(args) => end(args, KeyEnd::Retired, ui)?,
        Command::Compromise(args) => end(args, KeyEnd::Compromised, ui)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn endorse(args: EndorseArgs, ui: &Ui) -> Result<(), Failure> {
    let EndorseArgs { subject, name, owner, out } = args;
    let (key, namespace) = (subject.key()?, subject.namespace);
    let endorsement = Endorsement { namespace: namespace.name().to_owned(), key, name, owner };
    let envelope = Envelope::sign(&endorsement, &signing_key(ui.home()?)?);
    match out {
        Some(path) => {
            let file = path.display();
            if path.exists() {
                let detail = format!("{file} exists. Delete it, or give --out another name.");
                return Err(Failure::new("Cannot write the endorsement", detail));
            }
            File::create_new(&path)
                .and_then(|mut new| writeln!(new, "{}", envelope.to_json()))
                .or_fail(format_args!("Cannot write {file}"))?;
            ui.say(format_args!(
                "Wrote {file}, which holds no secret. Where the registry can be reached, run:\n  \
                 wardian key submit {namespace} {file}"
            ));
        }
        None => {
            Steward::new(ui.home()?, namespace.clone())?.submit(&envelope)?;
            announce(&endorsement, &namespace, ui);
        }
    }
    Ok(())
}

fn announce(Endorsement { key, name, owner, .. }: &Endorsement, namespace: &Namespace, ui: &Ui) {
    let rights = if *owner { "sign and endorse" } else { "sign" };
    ui.say(format_args!("{key} ({}) may now {rights} for {namespace}.", one_line(name)));
}

fn end(EndArgs { subject, reason }: EndArgs, end: KeyEnd, ui: &Ui) -> Result<(), Failure> {
    let (key, namespace) = (subject.key()?, subject.namespace);
    let steward = Steward::new(ui.home()?, namespace.clone())?;
    steward.end_key(key, end, reason)?;
    ui.say(format_args!("{key} is {end}, and can sign no more for {namespace}."));
    list_unvouched(&steward, &namespace, ui)
}

fn list(namespace: &Namespace, ui: &Ui) -> Result<(), Failure> {
    let steward = Steward::new(ui.home()?, namespace.clone())?;
    let keyring = steward.keyring()?;
    let standings = keyring.standings();
    if standings.is_empty() {
        ui.say(format_args!("{namespace} has no key. Its first publish registers one."));
    }
    for (key, standing) in standings {
        ui.say(format_args!("{key}  {standing}"));
        if keyring.roots().contains(&key) {
            ui.say("  root key");
        }
        for (endorser, endorsement) in keyring.endorsements().filter(|(_, e)| e.key == key) {
            ui.say(format_args!("  {}, endorsed by {endorser}", one_line(&endorsement.name)));
        }
    }
    list_unvouched(&steward, namespace, ui)
}

fn list_unvouched(steward: &Steward, namespace: &Namespace, ui: &Ui) -> Result<(), Failure> {
    let releases = steward.unvouched()?;
    if !releases.is_empty() {
        ui.say(
            "\nNo valid key has signed these releases, so no client installs them. Run \
             `wardian countersign` for each that is yours, and `wardian revoke` for any other:",
        );
    }
    for Unvouched { package, version } in releases {
        ui.say(format_args!("  {}/{package} {version}", namespace.host()));
    }
    Ok(())
}
