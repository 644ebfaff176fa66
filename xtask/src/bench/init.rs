//! `init` of many modules from one registry, beside `tofu init`, which has no store to be warm.

use std::fs;

use anyhow::Result;
use wardian_tests::Registry;
use wardian_tests::modules::{calling, saying};

use super::measure::{Client, Cost};
use super::score::Scores;

const MODULES: usize = 50;
const VARIABLES: usize = 40;

pub fn run(scores: &mut Scores) -> Result<()> {
    let (registry, mut main) = (Registry::start(), String::new());
    for index in 0..MODULES {
        let variable =
            |n| format!("variable \"v{n}\" {{\n  type    = number\n  default = {index}\n}}\n");
        let (name, variables) =
            (format!("acme/m{index}/any"), String::from_iter((0..VARIABLES).map(variable)));
        let files =
            [("main.tf", &*saying(&name)), ("variables.tf", &variables), ("README.md", &name)];
        registry.publish_module(&name, "1.0.0", &files);
        main += &calling(&format!("m{index}"), &registry.address(&name), "version = \"~> 1.0\"");
    }
    let project = registry.project(&main);
    // A `host` block lets tofu use plain HTTP and skip discovery, which is its best case.
    let Registry { host, token, .. } = &registry;
    let settings = format!(
        "host \"{host}\" {{\n  services = {{ \"modules.v1\" = \"http://{host}/v1/modules/\" }}\n}}\n\
         credentials \"{host}\" {{\n  token = \"{token}\"\n}}\n"
    );
    project.write("../tofurc", settings);
    Client::Wardian.cost(&project, ["init"])?;

    let [cold, warm, tofu] = Cost::typical_of_steps(|| {
        let cold = Client::Wardian.cost(project.forget_packages(), ["init"])?;
        fs::remove_dir_all(project.path(".terraform"))?;
        let warm = Client::Wardian.cost(&project, ["init"])?;
        let mut tofu = Client::Tofu.command(project.forget_packages(), ["init"]);
        Ok([cold, warm, Cost::of(tofu.env("TF_CLI_CONFIG_FILE", project.path("../tofurc")))?])
    })?;
    scores.faster(format_args!("init, {MODULES} modules, cold store"), (cold.time, tofu.time), 3.0);
    scores.faster(
        format_args!("init, {MODULES} modules, warm store"),
        (warm.time, tofu.time),
        10.0,
    );
    Ok(())
}
