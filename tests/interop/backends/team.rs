//! Working directories that share a backend, and what every backend must do for them.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use wardian_tests::{Project, Run, binary};

pub const APPLY: &str = "apply -auto-approve -no-color";

const MAIN: &str = r#"
variable "names" {
  type    = list(string)
  default = ["a"]
}
variable "hold" { default = false }
resource "terraform_data" "item" { for_each = toset(var.names) }
resource "terraform_data" "hold" {
  count = var.hold ? 1 : 0
  provisioner "local-exec" { command = "touch held; while [ -e held ]; do sleep 0.05; done" }
}
output "names" { value = join("", keys(terraform_data.item)) }
"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    Wardian,
    Tofu,
}

#[derive(Clone)]
pub struct Team {
    pub kind: &'static str,
    pub settings: String,
    pub environment: Vec<(&'static str, String)>,
}

pub struct Member {
    pub project: Project,
    client: Client,
    environment: Vec<(&'static str, String)>,
}

/// An apply that has the lock, until it is told to go on.
pub struct Holder<'a>(&'a Member, Child);

impl Team {
    pub fn with(&self, settings: &str) -> Self {
        Self { settings: format!("{}\n{settings}", self.settings), ..self.clone() }
    }

    pub fn block(&self) -> String {
        format!("terraform {{\nbackend {:?} {{\n{}\n}}\n}}\n", self.kind, self.settings)
    }

    /// Only tofu is initialised, since Wardian needs no `init`.
    pub fn member(&self, client: Client) -> Member {
        let member = Member {
            project: Project::with_main(MAIN),
            client,
            environment: self.environment.clone(),
        };
        member.project.write("backend.tf", self.block());
        if client == Client::Tofu {
            member.ok("init");
        }
        member
    }

    /// Returns both, for what else a test has to ask of them.
    pub fn takes_turns_and_blocks(&self) -> [Member; 2] {
        let [ours, theirs] = [Client::Wardian, Client::Tofu].map(|client| self.member(client));
        ours.ok(APPLY).says("1 added");
        theirs
            .ok(&format!(r#"{APPLY} -var=names=["a","b"]"#))
            .says("1 added, 0 changed, 0 destroyed");
        ours.ok("output -raw names").says("ab");
        for (first, second) in [(&ours, &theirs), (&theirs, &ours)] {
            let holder = first.hold();
            second.fails(APPLY).says("Error acquiring the state lock");
            holder.finish().exits(0);
            second.ok(APPLY).says("0 added, 0 changed, 1 destroyed");
        }
        [ours, theirs]
    }

    pub fn shares_workspaces(&self, [ours, theirs]: &[Member; 2]) {
        ours.ok("workspace new one");
        ours.ok(&format!(r#"{APPLY} -var=names=["x"]"#));
        theirs.ok("workspace new two");
        for member in [ours, theirs] {
            let listed = member.ok("workspace list").stdout.replace('*', "");
            assert_eq!(listed.split_whitespace().collect::<Vec<_>>(), ["default", "one", "two"]);
        }
        assert_eq!(self.remote_output("one"), "x");
        ours.ok("workspace select default");
        theirs.ok("workspace select one");
        ours.ok("workspace delete two");
        assert_eq!(theirs.ok("output -raw names").stdout, "x");
        theirs.ok("workspace select default");
        ours.ok("workspace list").never_says("two");
    }

    pub fn remote_output(&self, workspace: &str) -> String {
        let reader = self.member(Client::Wardian);
        let main = format!(
            "data \"terraform_remote_state\" \"s\" {{\nbackend = {:?}\nworkspace = {workspace:?}\n\
             config = {{\n{}\n}}\n}}\noutput \"names\" {{ value = data.terraform_remote_state.s.outputs.names }}",
            self.kind, self.settings
        );
        reader.project.write("backend.tf", "").write("main.tf", main);
        reader.ok(APPLY);
        reader.ok("output -raw names").stdout
    }

    /// Each client releases the lock of the other's killed run, by the ID that Wardian prints.
    pub fn forces_locks(&self, [ours, theirs]: &[Member; 2]) {
        for (killed, rescuer) in [(theirs, ours), (ours, theirs)] {
            killed.hold().kill();
            let refusal = ours.fails("plan").says(if killed.client == Client::Wardian {
                "holder"
            } else {
                "no heartbeat"
            });
            assert_eq!(
                refusal.stderr.contains("no heartbeat"),
                killed.client == Client::Tofu,
                "{refusal}"
            );
            let id = refusal
                .stderr
                .split("force-unlock")
                .nth(1)
                .unwrap()
                .split_whitespace()
                .next()
                .unwrap();
            ours.fails("force-unlock -force 1234").says("No such lock");
            rescuer.ok(&format!("force-unlock -force {id}"));
            ours.ok(APPLY);
        }
    }

    pub fn loses_no_update_among_twenty(&self) {
        let names: Vec<_> = (0..20).map(|n| format!("r{n}")).collect();
        let all = format!("{names:?}").replace(' ', "");
        thread::scope(|scope| {
            for name in &names {
                let line = format!(
                    "{APPLY} -lock-timeout=5m -var=names={all} -target=terraform_data.item[{name:?}]"
                );
                scope.spawn(move || self.member(Client::Wardian).ok(&line).says("1 added"));
            }
        });
        assert_eq!(self.member(Client::Wardian).ok("state list").stdout.lines().count(), 20);
    }
}

impl Member {
    fn command(&self, line: &str) -> Command {
        let mut command = self.project.program(if self.client == Client::Tofu {
            "tofu".into()
        } else {
            binary("wardian")
        });
        command
            .args(line.split(' '))
            .envs(self.environment.clone())
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        Run::of(&mut self.command(line)).exits(0)
    }

    #[track_caller]
    pub fn fails(&self, line: &str) -> Run {
        Run::of(&mut self.command(line)).exits(1)
    }

    /// The same directory, with the other client.
    pub fn handed_to(self, client: Client) -> Self {
        Self { client, ..self }
    }

    pub fn hold(&self) -> Holder<'_> {
        let mut apply = self.command(&format!("{APPLY} -var=hold=true"));
        let mut child = apply.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let deadline = Instant::now() + Duration::from_secs(120);
        while !self.project.has("held") {
            assert!(
                child.try_wait().unwrap().is_none(),
                "{}",
                Run::from(child.wait_with_output().unwrap())
            );
            assert!(Instant::now() < deadline, "the apply never began");
            thread::sleep(Duration::from_millis(20));
        }
        Holder(self, child)
    }
}

impl Holder<'_> {
    pub fn finish(self) -> Run {
        fs::remove_file(self.0.project.path("held")).unwrap();
        self.1.wait_with_output().unwrap().into()
    }

    pub fn kill(mut self) {
        self.1.kill().unwrap();
        self.finish();
    }
}
