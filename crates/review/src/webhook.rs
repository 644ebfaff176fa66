//! Posts to a Slack-compatible incoming webhook.

use std::env;
use std::time::Duration;

use wardian_net::{Http, Method, Patience, Repeat, StatusCode, Url};

use crate::markdown::defused;

/// Slack splits a message of over 4,000 characters, which would break its code block.
const MESSAGE_BYTES: usize = 3500;
const LINE_CHARS: usize = 300;
const TIMEOUT: Duration = Duration::from_secs(10);
const PATIENCE: Patience =
    Patience { retries: 2, shortest_pause: Duration::ZERO, longest_pause: Duration::from_secs(2) };

/// Its URL is a secret, so it has no `Debug`, and errors name no more than its origin.
pub struct Webhook(Url);

#[derive(Debug, thiserror::Error)]
pub enum WebhookError {
    #[error("A webhook's URL is a secret. Put it in an environment variable, and give that name.")]
    NotAName,
    #[error("{0} is not set. Set it to the webhook's URL.")]
    Unset(String),
    #[error("{0} does not hold a URL. Set it to the webhook's, which begins with https://.")]
    NotAUrl(String),
    #[error("The webhook failed: {0}.")]
    Network(#[from] wardian_net::Error),
    #[error("The webhook answered {0}. Check that its URL is still valid.")]
    Refused(StatusCode),
}

impl Webhook {
    /// The one whose URL is in this environment variable.
    pub fn from_variable(name: &str) -> Result<Self, WebhookError> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(WebhookError::NotAName);
        }
        let text = env::var(name).ok().filter(|text| !text.trim().is_empty());
        let text = text.ok_or_else(|| WebhookError::Unset(name.into()))?;
        text.trim().parse().map(Self).map_err(|_| WebhookError::NotAUrl(name.into()))
    }

    /// Posts a title, and as many of the lines as fit in a code block below it.
    pub fn post(&self, title: &str, lines: &[String]) -> Result<(), WebhookError> {
        let body = serde_json::json!({
            "text": message(title, lines), "unfurl_links": false, "unfurl_media": false,
        });
        let request = Http::shared().request(Method::POST, &self.0)?.timeout(TIMEOUT).json(&body);
        match wardian_net::send_with(request, Repeat::IfUnheard, PATIENCE)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(WebhookError::Refused(status)),
        }
    }
}

fn message(title: &str, lines: &[String]) -> String {
    // Outside the block, these would make emphasis or a link.
    let title = escaped(&title.replace(['*', '~', '[', ']'], " ").replace("://", ": //"));
    if lines.is_empty() {
        return title;
    }
    let mut text = title + "\n```\n";
    for (shown, line) in lines.iter().map(|line| escaped(line)).enumerate() {
        if text.len() + line.len() > MESSAGE_BYTES {
            text += &format!("and {} more lines\n", lines.len() - shown);
            break;
        }
        text += &line;
        text.push('\n');
    }
    text + "```"
}

/// Slack makes mentions and links of `<...>`. Other servers also make them of `@name`.
fn escaped(line: &str) -> String {
    let kept: String = line.chars().take(LINE_CHARS).collect();
    let cut = if kept.len() < line.len() { "…" } else { "" };
    let text = defused(&kept).replace('`', "'");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;") + cut
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_fits() {
        let hostile = "<!channel> <@U1> @here ``` <https://a.test|b>\n&";
        let text = message(hostile, &vec![hostile.repeat(20); 500]);
        assert!(text.len() < 4000 && text.ends_with("more lines\n```"), "{text}");
        assert!(!text.contains(['<', '>']) && !text.contains("@here"), "{text}");
        assert_eq!(text.matches('`').count(), 6);
    }

    #[test]
    fn a_url_given_for_a_name_is_not_echoed() {
        let refusal = Webhook::from_variable("https://hooks.test/T0/key").err().unwrap();
        assert!(!refusal.to_string().contains("T0"));
    }
}
