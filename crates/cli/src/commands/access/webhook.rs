//! `wardian webhook`

use std::process::ExitCode;

use wardian_package::api::{NewWebhook, Topic, handle};
use wardian_package::{Namespace, ParseError};

use super::{connect, say_row, time};
use crate::failure::Failure;
use crate::ui::Ui;

const EXAMPLE: &str = "Example:\n  wardian webhook create example.com/acme deploy https://ci.example.com/hook --event publish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a webhook and print its secret, which cannot be shown again
    #[command(after_help = EXAMPLE)]
    Create {
        #[command(flatten)]
        webhook: Named,
        /// Where deliveries are posted
        url: String,
        /// publish, deprecate, yank or revoke; may be repeated [default: all]
        #[arg(long = "event", value_name = "EVENT", value_delimiter = ',')]
        events: Vec<Topic>,
    },
    /// List a namespace's webhooks
    #[command(after_help = "Example:\n  wardian webhook list example.com/acme")]
    List {
        /// HOST/NAMESPACE
        namespace: Namespace,
    },
    /// Delete a webhook, and what it has not been sent yet
    #[command(after_help = "Example:\n  wardian webhook delete example.com/acme deploy")]
    Delete(Named),
    /// Send a webhook a trial message
    #[command(after_help = "Example:\n  wardian webhook ping example.com/acme deploy")]
    Ping(Named),
    /// List a webhook's pending and recent deliveries, the newest first
    #[command(after_help = "Example:\n  wardian webhook deliveries example.com/acme deploy")]
    Deliveries(Named),
    /// Send a delivery again
    #[command(after_help = "Example:\n  wardian webhook retry example.com/acme deploy msg_5f0c2e")]
    Retry {
        #[command(flatten)]
        webhook: Named,
        /// The id that `wardian webhook deliveries` shows
        #[arg(value_parser = delivery_id)]
        delivery: String,
    },
}

#[derive(clap::Args)]
struct Named {
    /// HOST/NAMESPACE
    namespace: Namespace,
    /// The webhook's name
    #[arg(value_parser = webhook_name)]
    name: String,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let registry = |namespace: &Namespace| connect(namespace.host(), ui);
    match args.command {
        Command::Create { webhook: Named { namespace, name }, url, events } => {
            let new = NewWebhook { name, url, events: events.into_iter().collect() };
            say_row(ui, &[&registry(&namespace)?.create_webhook(namespace.name(), &new)?.secret]);
            ui.note(
                "Give the receiver this secret, to check signatures. It cannot be shown again.",
            );
        }
        Command::List { namespace } => {
            for it in registry(&namespace)?.webhooks(namespace.name())?.webhooks {
                let events = Vec::from_iter(it.events.iter().map(|topic| topic.as_str())).join(",");
                say_row(ui, &[&it.name, &it.origin, &events, &format!("{} pending", it.pending)]);
            }
        }
        Command::Delete(Named { namespace, name }) => {
            registry(&namespace)?.delete_webhook(namespace.name(), &name)?;
            ui.say(format_args!("Deleted {name}."));
        }
        Command::Ping(Named { namespace, name }) => {
            registry(&namespace)?.ping_webhook(namespace.name(), &name)?;
            ui.say(format_args!("Queued. See `wardian webhook deliveries {namespace} {name}`."));
        }
        Command::Deliveries(Named { namespace, name }) => {
            for it in registry(&namespace)?.deliveries(namespace.name(), &name)?.deliveries {
                let next = it.next_attempt_at.map(|at| format!(", next {}", time(at)));
                let attempts = format!("attempts: {}{}", it.attempts, next.unwrap_or_default());
                let (at, outcome) = (time(it.created_at), it.outcome.unwrap_or_default());
                say_row(ui, &[&it.id, &at, &it.event, &it.subject, &it.state, &attempts, &outcome]);
            }
        }
        Command::Retry { webhook: Named { namespace, name }, delivery } => {
            registry(&namespace)?.retry_delivery(namespace.name(), &name, &delivery)?;
            ui.say(format_args!("Queued {delivery}."));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn webhook_name(text: &str) -> Result<String, ParseError> {
    handle(text, "a webhook's name")
}

fn delivery_id(text: &str) -> Result<String, ParseError> {
    handle(text, "a delivery's id")
}
