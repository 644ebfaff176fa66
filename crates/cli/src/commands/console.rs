//! `wardian console`

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use wardian_lang::{Scope, eval};
use wardian_report::text;
use wardian_syntax::parse_expression;
use wardian_value::Type;

use crate::failure::{Failure, OrFail};
use crate::options::{StateFile, Variables};
use crate::project::{Project, Unobserved};
use crate::ui::Ui;

const HELP: &str =
    "Type an expression to see its value, type(EXPRESSION) to see its type, or exit.";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo 'cidrsubnet(var.network, 8, 1)' | wardian console")]
pub struct Args {
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    file: StateFile,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let project = Project::load(ui, &args.variables)?;
    let storage = project.storage()?.reading(&args.file);
    storage.protect(project.rights());
    let state = storage.peek()?.unwrap_or_default();
    let context = project.context(&storage.workspace, &Unobserved);
    let (outcome, diagnostics) =
        wardian_engine::with_root_scope(&context, &state, project.given_inputs()?, |scope| {
            converse(scope, ui)
        });
    let Some(outcome) = outcome else { return Err(diagnostics.into()) };
    ui.report(&diagnostics);
    outcome.map(|()| ExitCode::SUCCESS)
}

/// At a terminal an error is only printed. From a pipe, it ends the command.
fn converse(scope: &dyn Scope, ui: &Ui) -> Result<(), Failure> {
    let interactive = io::stdin().is_terminal();
    let (mut entry, mut open) = (String::new(), Vec::new());
    loop {
        if interactive {
            write!(ui.out(), "{}", if entry.is_empty() { "> " } else { ". " })?;
        }
        ui.flush();
        let start = entry.len();
        let more = io::stdin().read_line(&mut entry).or_fail("Cannot read the input")? > 0;
        follow(&entry.as_bytes()[start..], &mut open);
        // A string cannot go on to the next line.
        if more && open.last().is_some_and(|innermost| *innermost != b'"') {
            continue;
        }
        match entry.trim() {
            "exit" => return Ok(()),
            "help" => ui.say(HELP),
            "" => {}
            text => match answer(text, scope, ui) {
                Err(failure) if interactive => ui.report(&failure.0),
                outcome => outcome?,
            },
        }
        if !more {
            return Ok(());
        }
        entry.clear();
        open.clear();
    }
}

/// Brings `open` up to date: the brackets, quotes and comment that are still to be closed.
fn follow(mut line: &[u8], open: &mut Vec<u8>) {
    while let [first, ..] = *line {
        let mut length = 1;
        match (open.last(), line) {
            (Some(b'"'), [b'\\', _, ..] | [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => {
                length = 2
            }
            (Some(b'"'), [b'$' | b'%', b'{', ..]) => {
                open.push(b'{');
                length = 2;
            }
            (Some(b'*'), [b'*', b'/', ..]) => {
                open.pop();
                length = 2;
            }
            (Some(b'"'), [b'"', ..]) => _ = open.pop(),
            (Some(b'"' | b'*'), _) => {}
            (_, [b'#', ..] | [b'/', b'/', ..]) => return,
            (_, [b'/', b'*', ..]) => {
                open.push(b'*');
                length = 2;
            }
            (_, [b'"' | b'(' | b'[' | b'{', ..]) => open.push(first),
            (_, [b')' | b']' | b'}', ..]) => _ = open.pop(),
            _ => {}
        }
        line = &line[length..];
    }
}

fn answer(text: &str, scope: &dyn Scope, ui: &Ui) -> Result<(), Failure> {
    let expr = parse_expression(ui.sources(), "<console-input>", text)?;
    match expr.as_call().filter(|call| call.name == "type") {
        None => text::value(&mut ui.out(), &eval(&expr, scope)?)?,
        Some(call) => match &*call.arguments {
            [argument] if !call.expands => ui.say(describe(&eval(argument, scope)?.ty(), 0)),
            _ => {
                return Err(Failure::new("Invalid call of type", "It takes exactly one argument."));
            }
        },
    }
    Ok(())
}

fn describe(ty: &Type, depth: usize) -> String {
    let indent = "    ".repeat(depth);
    let member = |label: String, ty| format!("\n{indent}    {label}{},", describe(ty, depth + 1));
    let enclose = |open: &str, members: String, close: &str| match members.is_empty() {
        true => format!("{open}{close}"),
        false => format!("{open}{members}\n{indent}{close}"),
    };
    match ty {
        Type::Dynamic => "dynamic".into(),
        Type::Bool | Type::Number | Type::String => ty.to_string(),
        Type::List(element) => format!("list({})", describe(element, depth)),
        Type::Set(element) => format!("set({})", describe(element, depth)),
        Type::Map(element) => format!("map({})", describe(element, depth)),
        Type::Tuple(items) => {
            enclose("tuple([", items.iter().map(|ty| member(String::new(), ty)).collect(), "])")
        }
        Type::Object(fields) => {
            let members = fields.iter().map(|(name, ty)| member(format!("{name}: "), ty));
            enclose("object({", members.collect(), "})")
        }
    }
}
