//! `outdated` and `bump`, with a real registry and real git repositories.

mod editing;
mod outdated;
mod requests;
mod review;
mod rules;
mod stock;

use wardian_tests::{Project, Registry};

const APP: &str = "acme/app/any";
const NET: &str = "acme/net/any";

fn call(name: &str, package: &str, constraint: &str) -> String {
    format!(
        "module \"{name}\" {{\n  source  = \"$HOST/{package}\"\n  version = \"{constraint}\"\n}}\n"
    )
}

fn publish(registry: &Registry, package: &str, versions: &[&str]) {
    for version in versions {
        let main = format!("output \"said\" {{ value = \"{version}\" }}\n");
        registry.publish_module(package, version, &[("main.tf", &main)]);
    }
}

/// Writes the files, and locks each directory under `envs`.
fn repository(registry: &Registry, files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    registry.login(&project);
    project.write(".gitignore", ".terraform\n*.tfstate*\n");
    for (path, text) in files {
        project.write(path, registry.fill(text));
    }
    for (dir, _) in files.iter().filter_map(|(path, _)| path.rsplit_once('/')) {
        if dir.starts_with("envs/") {
            project.ok([&format!("-chdir={dir}"), "init"]);
        }
    }
    project.commit(&[]);
    project
}

/// The versions in a root's lock, in its order.
fn locked(project: &Project, root: &str) -> String {
    versions_in(&project.read(format!("envs/{root}/wardian.lock")))
}

fn versions_in(lock: &str) -> String {
    let versions =
        lock.lines().filter_map(|line| line.strip_prefix("version = \"")?.strip_suffix('"'));
    versions.collect::<Vec<_>>().join(" ")
}

/// A repository of one module, and the source that calls it.
fn tagged_module(tags: &[&str]) -> (Project, String) {
    let module = Project::new();
    for tag in tags {
        module
            .write("main.tf", format!("output \"said\" {{ value = \"{tag}\" }}\n"))
            .commit(&[tag]);
    }
    let source = format!("git::file://{}", module.dir().display());
    (module, source)
}

#[track_caller]
pub fn assert_in_order(body: &str, parts: &[&str]) {
    parts.iter().fold(body, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("expected {part:?} next in:\n{body}")).1
    });
}
