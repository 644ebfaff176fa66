//! Times what the sandbox adds: to many slow requests, and to the start of a provider.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use wardian_tests::Project;
use wardian_tests::http_server::{HttpServer, Reply};

use super::measure::{Client, Cost, race};
use super::score::Scores;

const RESOURCES: u32 = 1000;
const READS: u32 = 200;
const LATENCY: Duration = Duration::from_millis(50);

pub fn run(scores: &mut Scores) -> Result<()> {
    // Grows this process's table of descriptors, which would otherwise stall the API's first round.
    drop(rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), 511)?);
    for parallelism in [10, 100] {
        let (taken, ideal) = (apply(parallelism)?, LATENCY * RESOURCES / parallelism);
        let name = format_args!("{RESOURCES} slow creates, {parallelism} at a time");
        let detail = format_args!("{taken:.3?} against the ideal {ideal:.1?}");
        scores.at_most(name, taken.div_duration_f64(ideal), 1.2, detail);
    }
    let name = format_args!("plan of {READS} slow reads, 10 at a time");
    scores.faster(name, race(slow_reads)?, 1.0);
    let times = (start(Client::Wardian, 201)?, start(Client::Tofu, 15)?);
    scores.faster("start of a warm provider", times, 10.0);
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
    let round = || {
        let before = server.requests().len();
        let cost = Client::Wardian.cost(&project, ["apply", "-auto-approve", &parallelism])?;
        ensure!(
            server.requests().len() - before == RESOURCES as usize,
            "a create was not one request"
        );
        std::fs::remove_file(project.path("terraform.tfstate"))?;
        Ok(cost)
    };
    Ok(Cost::typical(round)?.time)
}

/// What is left of Wardian's lead when a run mostly waits, as it does for a real cloud.
fn slow_reads(client: Client) -> Result<Duration> {
    let server = HttpServer::start(|_| {
        thread::sleep(LATENCY);
        Reply::new(200).header("content-type", "text/plain").body("answer")
    });
    let project = Project::with_main(format!(
        "data \"http\" \"item\" {{\n count = {READS}\n url = \"{}/${{count.index}}\"\n}}",
        server.url()
    ));
    client.cost(&project, ["init"])?;
    Ok(Cost::typical(|| client.cost(&project, ["plan"]))?.time)
}

/// The median of how much longer a plan takes with a resource that needs a provider.
fn start(client: Client, rounds: usize) -> Result<Duration> {
    let [with, without] = ["null_resource", "terraform_data"]
        .map(|kind| Project::with_main(format!("resource \"{kind}\" \"a\" {{}}")));
    client.cost(&with, ["init"])?;
    let plan = |project| client.cost(project, ["plan"]).map(|cost| cost.time);
    let differences = (0..rounds).map(|_| Ok(plan(&with)?.saturating_sub(plan(&without)?)));
    Ok(*differences.collect::<Result<Vec<_>>>()?.select_nth_unstable(rounds / 2).1)
}
