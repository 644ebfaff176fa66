//! Times what the sandbox adds: to many slow requests, and to the start of a provider.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Project, Run};

const RESOURCES: u32 = 1000;
const LATENCY: Duration = Duration::from_millis(50);

pub fn run(bin_dir: &Path) -> Result<()> {
    let mirror = env::var_os("TF_CLI_CONFIG_FILE").context("run `source .ci/peers.sh` first")?;
    wardian_tests::use_binaries_in(bin_dir.canonicalize()?);
    // Grows this process's table of descriptors, which would otherwise stall the API's first round.
    drop(rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), 511)?);
    for parallelism in [10, 100] {
        let ideal = LATENCY * RESOURCES / parallelism;
        let taken = apply(parallelism)?;
        println!(
            "{RESOURCES} rest resources at -parallelism={parallelism}: {taken:.3?}, \
             {:.2}x the ideal {ideal:.1?} (target 1.2x)",
            taken.div_duration_f64(ideal)
        );
    }

    let ours = start(201, |project| project.command(["plan"]));
    let theirs = start(15, |project| {
        let tofu = |argument| {
            let mut tofu = project.program("tofu");
            tofu.arg(argument).env("TF_CLI_CONFIG_FILE", &mirror);
            tofu
        };
        Run::of(&mut tofu("init")).exits(0);
        tofu("plan")
    });
    println!(
        "A warm provider starts in {ours:.2?}, {:.3} of tofu's {theirs:.2?} (target 0.1)",
        ours.div_duration_f64(theirs)
    );
    Ok(())
}

fn apply(parallelism: u32) -> Result<Duration> {
    let server = HttpServer::start(|request| {
        thread::sleep(LATENCY);
        Reply::new(201).body(request.text().replacen('{', r#"{"id":1,"#, 1))
    });
    let project = Project::with_rest(&server.url(), "");
    let resources = format!(
        r#"resource "rest_object" "item" {{
             count = {RESOURCES}
             path  = "/items"
             body  = {{ name = "item-${{count.index}}", size = count.index }}
           }}"#
    );
    // Compiles the component, which happens once on a machine.
    project.write("main.tf", resources).ok(["plan"]);
    let parallelism = format!("-parallelism={parallelism}");
    let taken = time(&mut project.command(["apply", "-auto-approve", &parallelism]));
    ensure!(server.requests().len() == RESOURCES as usize, "a create was not one request");
    Ok(taken)
}

/// The median of how much longer a plan takes with a resource that needs a provider.
fn start(rounds: usize, plan: impl Fn(&Project) -> Command) -> Duration {
    let projects = ["null_resource", "terraform_data"]
        .map(|kind| Project::with_main(format!("resource \"{kind}\" \"a\" {{}}")));
    let [mut with, mut without] = projects.each_ref().map(plan);
    let mut differences: Vec<_> =
        (0..rounds).map(|_| time(&mut with).saturating_sub(time(&mut without))).collect();
    *differences.select_nth_unstable(rounds / 2).1
}

fn time(command: &mut Command) -> Duration {
    let began = Instant::now();
    Run::of(command).exits(0);
    began.elapsed()
}
