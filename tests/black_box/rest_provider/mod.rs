//! The `rest` provider, against an API that follows a script.

mod lifecycle;
mod paging;
mod waiting;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Project, Run};

const APPLY: &[&str] = &["apply", "-auto-approve"];
const DESTROY: &[&str] = &["destroy", "-auto-approve"];
const PLAN: &[&str] = &["plan", "-detailed-exitcode"];

struct Scripted {
    project: Project,
    server: HttpServer,
    replies: Arc<Mutex<VecDeque<Reply>>>,
}

impl Scripted {
    fn new() -> Self {
        let replies = Arc::new(Mutex::new(VecDeque::new()));
        let queue = replies.clone();
        let server = HttpServer::start(move |_| {
            queue.lock().unwrap().pop_front().unwrap_or(Reply::new(400).body("off the script"))
        });
        Self { project: Project::with_rest(&server.url(), ""), server, replies }
    }

    fn declare(&self, arguments: &str) {
        self.project
            .write("main.tf", format!("resource \"rest_object\" \"a\" {{\n{arguments}\n}}"));
    }

    fn edit(&self, from: &str, to: &str) {
        self.project.edit("main.tf", from, to);
    }

    /// Runs a command, which must make exactly the script's requests. Each line is
    /// `METHOD TARGET [BODY] => STATUS [BODY] [| HEADER: VALUE]`.
    #[track_caller]
    fn run(&self, args: &[&str], script: &str) -> Run {
        let lines = script.lines().filter_map(|line| line.trim().split_once(" => "));
        let (expected, replies): (Vec<_>, _) = lines.map(|(it, to)| (it, reply(to))).unzip();
        *self.replies.lock().unwrap() = replies;
        let earlier = self.server.requests().len();
        let run = self.project.run(args);
        let sent: Vec<_> = (self.server.requests()[earlier..].iter())
            .map(|it| format!("{} {} {}", it.method, it.target, it.text()).trim_end().to_owned())
            .collect();
        assert_eq!(sent, expected, "{run}");
        run
    }

    fn last_header(&self, name: &str) -> Option<String> {
        self.server.requests().pop()?.header(name).map(String::from)
    }

    fn instance(&self) -> serde_json::Value {
        self.project.state()["resources"][0]["instances"][0].take()
    }

    fn stored(&self, attribute: &str) -> serde_json::Value {
        self.instance()["attributes"][attribute]["value"].take()
    }
}

fn reply(text: &str) -> Reply {
    if text == "hang up" {
        return Reply::hang_up();
    }
    let (text, header) = text.split_once(" | ").unwrap_or((text, ""));
    let reply = Reply::new(text[..3].parse().unwrap()).body(text[3..].trim());
    header.split_once(": ").into_iter().fold(reply, |it, (name, value)| it.header(name, value))
}
