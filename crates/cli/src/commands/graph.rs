//! `wardian graph`

use std::collections::BTreeMap;
use std::fmt::Display;
use std::process::ExitCode;

use crate::failure::Failure;
use crate::options::Variables;
use crate::project::{Project, Unobserved};
use crate::storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian graph | dot -Tsvg > graph.svg")]
pub struct Args {
    #[command(flatten)]
    variables: Variables,
}

/// Names hold no quotes or backslashes, so they need no escaping for DOT.
pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let project = Project::load(ui, &args.variables)?;
    let context = project.context(&storage::current_workspace()?, &Unobserved);
    let dependencies = wardian_engine::dependencies(&context)?;
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for block in dependencies.keys() {
        modules.entry(&block.module).or_default().push(block);
    }
    let line =
        |depth: usize, text: &dyn Display| ui.say(format_args!("{:1$}{text}", "", 2 * depth));
    ui.say("digraph G {\n  rankdir = \"RL\";\n  node [shape = rect, fontname = \"sans-serif\"];");
    for (module, blocks) in modules {
        let nested = !module.is_root();
        if nested {
            line(1, &format_args!("subgraph \"cluster_{module}\" {{"));
            line(2, &format_args!("label = \"{module}\""));
            line(2, &"fontname = \"sans-serif\"");
        }
        for block in blocks {
            line(
                1 + usize::from(nested),
                &format_args!("\"{block}\" [label=\"{}\"];", block.resource),
            );
        }
        if nested {
            line(1, &"}");
        }
    }
    for (block, needs) in &dependencies {
        needs.iter().for_each(|need| line(1, &format_args!("\"{block}\" -> \"{need}\";")));
    }
    ui.say("}");
    Ok(ExitCode::SUCCESS)
}
