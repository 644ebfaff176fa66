use wardian_tests::Registry;
use wardian_tests::forge::{Flavour, Forge};

use super::{APP, NET, call, locked, publish, repository};

const WAVES: &str = "waves = [{ name = 'dev', roots = ['envs/dev'] }, \
                     { name = 'prod', roots = ['envs/p*'] }]\n";

#[test]
fn ignores_ages_and_waves_hold_versions_back_but_not_a_hotfix() {
    let registry = Registry::start();
    publish(&registry, APP, &["1.0.0"]);
    let main = call("app", APP, "~> 1.0, != 1.4.0");
    let project =
        repository(&registry, &[("envs/dev/main.tf", &main), ("envs/prod/main.tf", &main)]);
    publish(&registry, APP, &["1.1.0", "1.2.0", "1.4.0"]);
    let both = || [locked(&project, "dev"), locked(&project, "prod")];
    let rules =
        format!("[bump]\nignore = [{{ packages = ['acme/*'], versions = '>= 1.2' }}]\n{WAVES}");

    project.write("wardian.toml", format!("{rules}minimum_age = 'soon'"));
    project.refuses(["bump"]).says("wardian.toml:4: write a number and a unit");
    project.edit("wardian.toml", "soon", "3d").ok(["bump"]).says("younger than minimum_age");
    assert_eq!(both(), ["1.0.0", "1.0.0"]);
    project.edit("wardian.toml", "3d", "0s").ok(["bump"]).says("1.1.0 waits for envs/dev");
    assert_eq!(both(), ["1.1.0", "1.0.0"]);
    project.ok(["bump"]);
    assert_eq!(both(), ["1.1.0", "1.1.0"]);

    let app = registry.address(APP);
    registry.publisher.ok(["revoke", &app, "--version=1.1.0", "--reason=Leaks"]);
    project.edit("wardian.toml", "0s", "3d").ok(["bump", &app, "--to", "1.2.0"]);
    assert_eq!(both(), ["1.2.0", "1.2.0"]);
    project.refuses(["bump", &app, "--to", "1.1.0"]).says("is revoked");
    project.refuses(["bump", &app, "--to", "1.4.0"]).says("ruled out by");
    project.refuses(["bump", &app, "--to", "9.0.0"]).says("does not exist");
    project.refuses(["bump", &registry.address(NET)]).says("No such package");
}

#[test]
fn groups_majors_waves_and_the_limit_decide_the_requests() {
    let registry = Registry::start();
    publish(&registry, APP, &["1.0.0"]);
    publish(&registry, NET, &["1.0.0"]);
    let main = call("app", APP, "1.0.0") + &call("net", NET, "1.0.0");
    let rules =
        format!("[bump]\nmax_open = 1\ngroups = [{{ name = 'all', packages = ['*'] }}]\n{WAVES}");
    let files =
        [("envs/dev/main.tf", &*main), ("envs/prod/main.tf", &main), ("wardian.toml", &rules)];
    let project = repository(&registry, &files);
    let forge = Forge::hosting(&project, Flavour::GitHub);
    publish(&registry, APP, &["1.1.0", "2.0.0"]);
    publish(&registry, NET, &["1.0.1"]);

    let waiting = "max_open is reached: Bump the all group to new major versions in dev";
    forge.bump(&project, &[]).exits(0).says(waiting);
    assert_eq!(forge.titles(), ["Bump the all group in dev"]);
    forge.merge(&forge.open()[0].branch);
    forge.bump(&project, &[]).exits(0).says(waiting);
    assert_eq!(forge.titles(), ["Bump the all group in prod"]);

    forge.bump(&project, &[&registry.address(APP), "--to=2.0.0"]).exits(0);
    forge.bump(&project, &[]).exits(0);
    assert_eq!(forge.titles(), ["Bump the all group in prod", "Bump acme/app/any to 2.0.0"]);
}

#[test]
fn a_step_that_the_guard_lets_break_callers_is_a_major_one() {
    let registry = Registry::start();
    publish(&registry, APP, &["0.0.1"]);
    let project = repository(&registry, &[("envs/dev/main.tf", &call("app", APP, "0.0.1"))]);
    publish(&registry, APP, &["0.0.2"]);
    project.ok(["bump"]).says("pass --major");
    project.ok(["bump", "--major"]);
    assert_eq!(locked(&project, "dev"), "0.0.2");
}
