//! Real components, driven through the provider traits.

mod builtin;
mod features;
mod loading;
mod misbehaviour;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use tempfile::TempDir;
use wardian_addr::{Mode, Origin, ProviderAddr};
use wardian_grants::{Rights, Settings};
use wardian_provider::{
    Answer, Applied, ApplyRequest, PlanRequest, Planned, Plugin, Problem, Provider, RemoteObject,
    Subject, UpgradeRequest, proposed,
};
use wardian_value::{Value, json};

use crate::Sandbox;

const UNRULY: &[u8] = include_bytes!("../../../../tests/provider-unruly/unruly.wasm");
const ADDRESS: &str = "example.com/acme/unruly";

/// A configured provider in an empty project.
struct Fixture {
    project: TempDir,
    plugin: Arc<dyn Plugin>,
    provider: Arc<dyn Provider>,
}

impl Fixture {
    /// The test provider, with these lines as its table in `wardian.toml`.
    fn unruly(settings: &str) -> Self {
        let settings = format!("[providers.\"{ADDRESS}\"]\n{settings}");
        Self::start(&settings, |sandbox| {
            sandbox.component(&ADDRESS.parse().unwrap(), UNRULY).unwrap()
        })
    }

    fn builtin(name: &str) -> Self {
        Self::start("", |sandbox| sandbox.builtin(&ProviderAddr::stock(name)).unwrap())
    }

    fn start(settings: &str, load: impl FnOnce(Sandbox) -> Arc<dyn Plugin>) -> Self {
        let project = TempDir::new().unwrap();
        let settings = Settings::parse("wardian.toml", settings).unwrap();
        // Beside the test binary, so that each component is compiled once and not once per test.
        let cache = env::current_exe().unwrap().with_file_name("compiled-components");
        let plugin =
            load(Sandbox::new(cache, Rights::new(project.path(), settings, "home").into()));
        let config = json::read("{}", plugin.schema().unwrap().provider.ty()).unwrap();
        let provider = expect(plugin.clone().configure(&config));
        Self { project, plugin, provider }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.project.path().join(relative)
    }

    fn write(&self, relative: &str, text: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap_or(Path::new("."))).unwrap();
        fs::write(self.path(relative), text).unwrap();
    }

    fn value(&self, subject: Subject<'_>, text: &str) -> Value {
        let schema = self.plugin.schema().unwrap();
        json::read(text, schema.types(subject.mode).get(subject.type_name).unwrap().block.ty())
            .unwrap()
    }

    fn nothing(&self, name: &str) -> RemoteObject {
        self.value(managed(name), "null").into()
    }

    fn plan(&self, name: &str, prior: &RemoteObject, config: &str) -> Answer<Planned> {
        let config = &self.value(managed(name), config);
        let schema = self.plugin.schema().unwrap();
        let block = &schema.resources.get(name).unwrap().block;
        let proposed = &proposed(block, &prior.value, config);
        self.provider.plan(managed(name), PlanRequest { prior, config, proposed })
    }

    fn change(&self, name: &str, prior: &RemoteObject, config: &str) -> Applied {
        let planned = &expect(self.plan(name, prior, config)).object;
        let config = &self.value(managed(name), config);
        self.provider.apply(managed(name), ApplyRequest { prior, config, planned })
    }

    fn create(&self, name: &str, config: &str) -> Applied {
        self.change(name, &self.nothing(name), config)
    }

    fn upgrade(
        &self,
        name: &str,
        schema_version: u64,
        attributes_json: &str,
    ) -> Answer<RemoteObject> {
        let request =
            UpgradeRequest { schema_version, attributes_json, private: b"", identity: None };
        self.provider.upgrade(managed(name), request)
    }
}

fn managed(type_name: &str) -> Subject<'_> {
    Subject { mode: Mode::Managed, type_name, origin: &Origin::Project, meta: None }
}

#[track_caller]
fn expect<T>(answer: Answer<T>) -> T {
    assert_eq!(answer.problems, []);
    answer.value.unwrap()
}

#[track_caller]
fn made(applied: Applied) -> RemoteObject {
    expect(Answer { value: applied.object, problems: applied.problems })
}

/// An attribute as JSON, in which an unknown is null.
fn shown(object: &RemoteObject, name: &str) -> String {
    let mut text = Vec::new();
    json::write_plain(object.value.get(name).unwrap(), &mut text);
    String::from_utf8(text).unwrap()
}

#[track_caller]
fn assert_error(problems: &[Problem], text: &str) {
    let says = |problem: &Problem| problem.is_error() && problem.detail.contains(text);
    assert!(problems.iter().any(says), "expected {text:?} in {problems:#?}");
}
