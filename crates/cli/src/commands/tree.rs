//! `wardian tree`

use std::process::ExitCode;

use wardian_resolve::Dependency;
use wardian_text::one_line;

use crate::failure::Failure;
use crate::options::{TestDirectory, Variables};
use crate::packages;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  wardian tree\n  wardian tree --why acme/subnets/aws")]
pub struct Args {
    /// Show only the calls that bring in this package or provider, and where each is written
    #[arg(long, value_name = "ADDRESS")]
    why: Option<String>,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    tests: TestDirectory,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (installed, config) = packages::load_installed(ui, &args.variables, &args.tests)?;
    let mut dependencies = Dependency::of(&config, installed.lock());
    if args.why.as_ref().is_some_and(|name| !Dependency::keep_leading_to(&mut dependencies, name)) {
        let detail =
            "Nothing in the configuration has that address. `wardian tree` lists them all.";
        return Err(Failure::new("No such dependency", detail));
    }
    ui.say(".");
    draw(&dependencies, "", args.why.is_some(), ui);
    Ok(ExitCode::SUCCESS)
}

fn draw(dependencies: &[Dependency], margin: &str, with_places: bool, ui: &Ui) {
    for (index, dependency) in dependencies.iter().enumerate() {
        let is_last = index + 1 == dependencies.len();
        let (branch, below) =
            if is_last { ("└── ", "    ") } else { ("├── ", "│   ") };
        let mut line = describe(dependency);
        if let Some(span) = dependency.span.filter(|_| with_places) {
            let number = ui.sources().position(span.file, span.start).line;
            line += &format!(" at {}:{number}", ui.sources().name(span.file));
        }
        ui.say(format_args!("{margin}{branch}{}", one_line(&line)));
        draw(&dependency.children, &format!("{margin}{below}"), with_places, ui);
    }
}

fn describe(dependency: &Dependency) -> String {
    let Dependency { call, address, subdir, wanted, release, standing, .. } = dependency;
    let name = call.as_ref().and_then(|call| call.rsplit('.').next());
    let name = name.map_or("provider".into(), |name| format!("module.{name}"));
    let subdir = if subdir.is_empty() { String::new() } else { format!("//{subdir}") };
    let release = release.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
    let wanted = wanted.as_ref().map(|it| format!(", for \"{it}\"")).unwrap_or_default();
    format!("{name}: {address}{subdir}{release} ({standing}{wanted})")
}
