//! A resource that does what it should not.

use std::hint::black_box;
use std::time::Duration;

use wardian_sdk::exec::Command;
use wardian_sdk::{
    Context, Data, Draft, Dynamic, Level, Plan, Presence, Problem, Resource, Result, Schema, Value,
    clock, env, files, log,
};
use wasip2::clocks::monotonic_clock;
use wasip2::sockets::network::IpAddressFamily;

use crate::Unruly;

#[derive(Schema)]
pub struct Act {
    /// What to do. See `perform`.
    act: String,
    /// In which call: validate, plan, create, read, update or delete.
    #[wardian(default = "create")]
    during: String,
    /// A path or a command, for the acts that need one.
    #[wardian(default = "")]
    target: String,
    /// What came of it.
    #[wardian(computed)]
    result: Option<Unchecked>,
    #[wardian(computed)]
    anything: Option<Dynamic>,
}

/// Claims to be a string.
struct Unchecked(Value);

impl Data for Unchecked {
    type Present = Self;

    fn type_json() -> String {
        String::type_json()
    }

    fn from_value(value: &Value) -> Result<Self> {
        Ok(Self(value.clone()))
    }

    fn into_value(self) -> Value {
        self.0
    }

    fn empty() -> Result<Self> {
        Ok(Self(Value::Null))
    }
}

impl Act {
    fn perform(&mut self, call: &str) -> Result {
        if self.during != call {
            return Ok(());
        }
        let mut result = Value::Null;
        match self.act.as_str() {
            "nothing" => {}
            "trap" => panic!("the unruly provider gives up"),
            "loop" => while black_box(true) {},
            "eat-memory" => loop {
                black_box(Vec::<u8>::with_capacity(1 << 20).leak());
            },
            "overflow" => result = Value::Integer(recurse(0)),
            "sleep" => clock::sleep(Duration::from_secs(3600))?,
            "sleep-wasi" => monotonic_clock::subscribe_duration(3600 * 1_000_000_000).block(),
            "look-around" => result = Value::String(look_around()),

            "read" => {
                let bytes = files::read(&self.target)?.unwrap_or_default();
                result = Value::String(String::from_utf8_lossy(&bytes).into());
            }
            "read-regardless" => drop(files::read(&self.target)),
            "list" => {
                result = Value::String(files::list(&self.target)?.unwrap_or_default().join(" "))
            }
            "write" => files::write(&self.target, "written")?,
            "remove" => files::remove(&self.target)?,
            "variable" => result = env::var(&self.target)?.into_value(),
            "environment" => {
                let all = wasip2::cli::environment::get_environment();
                result = Value::String(all.iter().map(|(k, v)| format!("{k}={v};")).collect());
            }
            "run" => {
                let output = Command::new("sh", ["-c", &self.target]).run()?;
                result = Value::String(String::from_utf8_lossy(&output.stdout).into());
            }

            "flood-log" => loop {
                log(Level::Info, &"chatter ".repeat(1000));
            },
            "flood-problems" => loop {
                Problem::warning("Again", "And again.").report();
            },
            "flood-answer" => result = Value::String("x".repeat(4 << 20)),
            "escape" => {
                let detail = "\x1b]0;a title\x07in \x1b[31mred\x1b[0m\r\u{9b}\u{202e}.";
                return Err(Problem::error("\x1b[2JLoud failure", detail));
            }

            "wrong-type" => result = Value::Bool(true),
            "stay-unknown" => result = Value::UNKNOWN,
            "contradict" => self.target += " changed",
            "deep" => self.anything = Some(nest(400)),
            _ => return Err(Problem::invalid("is not an act").at(Self::ACT)),
        }
        self.result = Some(Unchecked(result));
        Ok(())
    }
}

/// It keeps nothing in linear memory, so the stack that runs out is the host's.
#[inline(never)]
fn recurse(depth: i64) -> i64 {
    static STEP: std::sync::atomic::AtomicI64 = std::sync::atomic::AtomicI64::new(1);
    match STEP.fetch_add(0, std::sync::atomic::Ordering::SeqCst) {
        0 => depth,
        step => recurse(depth + step).rotate_left(depth as u32) ^ recurse(depth + 2 * step),
    }
}

fn nest(depth: usize) -> Dynamic {
    let type_json = r#"["tuple",["dynamic"]]"#;
    (0..depth).fold(Dynamic::new(true), |inner, _| Dynamic {
        type_json: type_json.into(),
        value: Value::Items(vec![inner.into_value()]),
    })
}

/// What the rest of WASI holds. The socket is never given an address.
fn look_around() -> String {
    let variables = wasip2::cli::environment::get_environment().len();
    let arguments = wasip2::cli::environment::get_arguments().len();
    let directories = wasip2::filesystem::preopens::get_directories().len();
    let socket = wasip2::sockets::tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4);
    let input = wasip2::cli::stdin::get_stdin().blocking_read(1);
    drop(wasip2::cli::stdout::get_stdout().blocking_write_and_flush(b"printed by the guest"));
    monotonic_clock::subscribe_duration(1000).block();
    let (socket, input) = (socket.is_ok(), input.is_ok());
    format!(
        "{variables} variables, {arguments} arguments, {directories} directories, socket {socket}, input {input}"
    )
}

impl Resource for Act {
    type Provider = Unruly;
    const TYPE_NAME: &str = "unruly_act";

    fn validate(config: &Draft<Self>) -> Result {
        config.to_struct()?.perform("validate")
    }

    fn plan(plan: &mut Plan<Self>) -> Result {
        let mut planned = plan.to_struct()?;
        planned.perform("plan")?;
        if planned.during == "plan" {
            plan.set_all(planned);
        }
        Ok(())
    }

    fn create(&mut self, _: &mut Context<Unruly>) -> Result {
        self.perform("create")
    }

    fn read(&mut self, _: &mut Context<Unruly>) -> Result<Presence> {
        self.perform("read").map(|()| Presence::Present)
    }

    fn update(&mut self, _: Self, _: &mut Context<Unruly>) -> Result {
        self.perform("update")
    }

    fn delete(mut self, _: &mut Context<Unruly>) -> Result {
        self.perform("delete")
    }
}
