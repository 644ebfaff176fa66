//! `wardian publish`

mod history;
mod release;

use std::path::PathBuf;
use std::process::ExitCode;

use wardian_addr::ProviderAddr;
use wardian_package::{Kind, PackageAddr, ReleaseNotes, Version, release_version};
use wardian_resolve::{Draft, Member, Provenance, Publisher, Repository, Suggestion, signing_key};

use self::release::Releaser;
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
    let notes = ReleaseNotes { guard_override: args.allow_breaking.clone(), ..Default::default() };
    notes.check().or_fail("Invalid --allow-breaking")?;
    if args.changed || args.from_tags {
        return history::run(&args, ui);
    }
    let address: PackageAddr = args.address.parse().or_fail("Invalid address")?;
    let given =
        args.version.as_deref().map(release_version).transpose().or_fail("Invalid version")?;
    let releaser = Releaser::new(&args, ui)?;
    let repository = Repository::around(&args.path)?;
    let version = match (&given, &repository) {
        (None, Some(repository)) => tagged_version(&args, repository)?,
        _ => given.clone(),
    };
    let draft = draft(&args, &address, version.as_ref(), ui)?;
    let provenance = match repository.as_ref().map(|it| it.provenance(&args.path, &draft)) {
        // A version that was given needs nothing from git.
        Some(Err(error)) if given.is_some() => {
            ui.warn("No commit is recorded", error);
            Provenance::default()
        }
        found => found.transpose()?.unwrap_or_default(),
    };

    let mut publisher = Publisher::open(ui.home()?, &address)?;
    let version = match (version, &provenance.uncommitted) {
        (Some(version), Some(file)) if given.is_none() => match args.dry_run {
            true => suggest(&args, repository.as_ref(), &mut publisher, &draft, ui)?,
            false => return Err(uncommitted(file, &version)),
        },
        (Some(version), _) => version,
        (None, _) => suggest(&args, repository.as_ref(), &mut publisher, &draft, ui)?,
    };
    releaser.describe(&address, &version, &draft, &provenance);
    releaser.release(&mut publisher, &version, &draft, provenance.notes)?;
    Ok(ExitCode::SUCCESS)
}

fn draft(
    args: &Args,
    address: &PackageAddr,
    version: Option<&Version>,
    ui: &Ui,
) -> Result<Draft, Failure> {
    Ok(match address.kind() {
        Kind::Module => Draft::module(&args.path, ui.home()?, ui.sources())?,
        Kind::Provider if args.path.is_dir() => {
            let detail = "A native provider's zips are named for their version. Add --version.";
            let version = version.ok_or_else(|| Failure::new("No version to publish", detail))?;
            Draft::native(&args.path, &address.name, version, &signing_key(ui.home()?)?)?
        }
        Kind::Provider => {
            let provider: ProviderAddr = args.address.parse().or_fail("Invalid address")?;
            Draft::provider(&args.path, &provider, &Inspector::new(ui)?)?
        }
    })
}

/// The highest of the package's tags on the checked-out commit.
fn tagged_version(args: &Args, repository: &Repository) -> Result<Option<Version>, Failure> {
    let member = Member::one(repository, &args.path, &args.address)?;
    Ok(member.tags(&repository.tags_at_head()?).last().map(|tag| tag.version.clone()))
}

/// A version is forever, so only a dry run goes on with a suggested one. So does a repeat.
fn suggest(
    args: &Args,
    repository: Option<&Repository>,
    publisher: &mut Publisher,
    draft: &Draft,
    ui: &Ui,
) -> Result<Version, Failure> {
    let member = repository.map(|it| Member::one(it, &args.path, &args.address)).transpose()?;
    let reachable = repository.map(Repository::reachable_tags).transpose()?.unwrap_or_default();
    let last_tag = member.as_ref().and_then(|member| member.tags(&reachable).pop());
    let version = match publisher.suggest(draft, last_tag.map(|tag| &tag.version))? {
        Suggestion::Unchanged(version) => return Ok(version),
        Suggestion::Next(version) => version,
    };
    if args.dry_run {
        ui.say(format_args!("Suggested version: {version}"));
        return Ok(version);
    }
    release::show_changes(&publisher.review(&version, draft)?, ui);
    let or_tag = member.map(|member| format!(", or tag the commit {}", member.tag_name(&version)));
    let detail = format!(
        "The suggested next version of {} is {version}. Add --version {version}{}.",
        publisher.address(),
        or_tag.unwrap_or_default(),
    );
    Err(Failure::new("No version to publish", detail))
}

fn uncommitted(file: &str, version: &Version) -> Failure {
    let detail = format!(
        "The tag for {version} must name what is published, but {file} differs from the commit. \
         Commit it, or publish with --version."
    );
    Failure::new("Uncommitted changes", detail)
}
