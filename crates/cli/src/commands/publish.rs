//! `wardian publish`

use std::path::PathBuf;
use std::process::ExitCode;

use wardian_package::{PackageAddr, PublicKey, Version, release_version};
use wardian_resolve::{Draft, Provenance, ReleaseEvent, ReleaseOptions, Releaser, Upload};

use super::diff;
use crate::failure::{Failure, OrFail};
use crate::packages::Inspector;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian publish modules/vpc registry.example.com/acme/vpc/aws --version 1.2.0
  wardian publish dns.wasm registry.example.com/acme/dns           # the version is the git tag
  wardian publish . registry.example.com/acme/vpc/aws --dry-run    # check a pull request
  wardian publish --changed modules 'registry.example.com/acme/{name}/aws'")]
pub struct Args {
    /// A module's directory, a provider's .wasm component, or a directory of a native provider's zips
    path: PathBuf,
    /// HOST/NAMESPACE/NAME/SYSTEM for a module, HOST/NAMESPACE/TYPE for a provider. With --changed
    /// or --from-tags, {name} stands for each module's directory in PATH
    address: String,
    /// The version, such as 1.2.0; without it, the checked-out commit's tag
    #[arg(long, conflicts_with_all = ["changed", "from_tags"])]
    version: Option<String>,
    /// Make every check and show the changes, but send nothing
    #[arg(long)]
    dry_run: bool,
    /// Release each module that has a new tag, such as vpc/v1.2.0, and list those that need one
    #[arg(long, conflicts_with = "from_tags")]
    changed: bool,
    /// With --changed, give each module that needs a tag its next version, and make the tag
    #[arg(long, requires = "changed")]
    tag: bool,
    /// Release every tag in the repository's history
    #[arg(long)]
    from_tags: bool,
    /// As an owner of the namespace, release breaking changes under a small bump. Consumers see why
    #[arg(long, value_name = "REASON")]
    allow_breaking: Option<String>,
    /// Send this file although it holds a private key; give its path in the package
    #[arg(long, value_name = "PATH")]
    allow_private_key: Vec<PathBuf>,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let Args { path, address, dry_run, allow_breaking, allow_private_key, .. } = args;
    let options = ReleaseOptions { dry_run, allow_breaking, allow_private_key };
    let report = |event: ReleaseEvent<'_>| show(event, ui);
    let releaser = || Ok::<_, Failure>(Releaser::new(ui.home()?, ui.sources(), &options, &report)?);
    if args.changed {
        releaser()?.release_changed(&path, &address, args.tag)?;
    } else if args.from_tags {
        releaser()?.release_tags(&path, &address)?;
    } else {
        let address: PackageAddr = address.parse().or_fail("Invalid address")?;
        let version = args.version.as_deref().map(release_version);
        let version = version.transpose().or_fail("Invalid version")?;
        releaser()?.release_one(&path, &address, version, &Inspector::new(ui)?)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn show(event: ReleaseEvent<'_>, ui: &Ui) {
    use ReleaseEvent::*;
    match event {
        Suggested(version) => ui.say(format_args!("Suggested version: {version}")),
        Drafted { address, version, draft, provenance, signer } => {
            describe((address, version), draft, provenance, signer, ui);
        }
        Changes(since, changes) => {
            ui.say(format_args!("Changes since {since}:"));
            diff::list(changes, ui);
        }
        Overridden(reason) => ui.say(format_args!("Override: {reason}")),
        Released(address, version, upload) => ui.say(match upload {
            None => format!("Would publish {address} {version}."),
            Some(Upload::Created) => format!("Published {address} {version}."),
            Some(Upload::Repeated) => {
                format!("{address} {version} is already published, with these files.")
            }
        }),
        Unchanged(address, since) => {
            ui.say(format_args!("{address} has not changed since {since}."));
        }
        Untagged(address, name) => {
            ui.say(format_args!(
                "{address} has changes with no tag. Tag them {name}, or add --tag."
            ));
        }
        Tagged(name) => ui.say(format_args!("Made the tag {name}. Push it.")),
        TagFailed(name, errors) => {
            ui.note(format_args!("{name} was not published:"));
            ui.report(errors);
        }
        Problems(problems) => ui.report(problems),
    }
    ui.flush();
}

/// Lists all that a release holds.
fn describe(
    (address, version): (&PackageAddr, &Version),
    draft: &Draft,
    provenance: &Provenance,
    signer: Option<PublicKey>,
    ui: &Ui,
) {
    let verb = if signer.is_none() { "Checking" } else { "Sending" };
    ui.say(format_args!("{verb} {} {address} {version}:", address.kind()));
    for (path, size) in draft.tree().files() {
        ui.say(format_args!("  {size:>9}  {path}"));
    }
    for zip in draft.native.iter().flat_map(|native| &native.release.zips) {
        ui.say(format_args!("  {:>9}  {}", zip.size, zip.file_name(&address.name, version)));
    }
    for (path, reason) in &draft.makeup.left_out {
        ui.say(format_args!("Left out: {path:?} ({reason})"));
    }
    for directory in &draft.makeup.bundled {
        ui.say(format_args!("Bundled:  {directory:?}"));
    }
    if let Some(manifest) = &draft.manifest {
        ui.say(format_args!("Requests: {}", manifest.capabilities));
    }
    if let Some(release) = draft.native.as_ref().map(|native| &native.release) {
        ui.say(format_args!("Protocol: {}", release.protocols.join(", ")));
        ui.say(format_args!("OpenPGP:  key ID {}", release.openpgp.key_id()));
    }
    provenance.notes.source.iter().for_each(|url| ui.say(format_args!("Source:   {url}")));
    provenance.notes.commit.iter().for_each(|id| ui.say(format_args!("Commit:   {id}")));
    if let Some(file) = &provenance.uncommitted {
        ui.say(format_args!("Commit:   none, since {file} is not committed"));
    }
    ui.say(format_args!("Digest:   {}", draft.tree().digest()));
    signer.iter().for_each(|key| ui.say(format_args!("Signer:   {key}")));
}
