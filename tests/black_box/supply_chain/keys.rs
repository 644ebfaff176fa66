//! Several keys in one namespace. The first tests follow the procedures of docs/keys.md.

use rustix::process::Signal;
use serde_json::json;
use wardian_package::api::KeyList;
use wardian_package::{Endorsement, Envelope, SigningKey};
use wardian_tests::{Project, Registry, Run};

use super::fixtures::*;

/// A machine with a signing key.
struct Holder {
    machine: Project,
    key: String,
}

impl Holder {
    fn on(machine: Project) -> Self {
        let key = machine.ok(["key", "generate"]).stdout.trim().to_owned();
        Self { machine, key }
    }
}

/// A namespace whose owner key is on a machine that never logs in, and has endorsed CI's key.
struct Team {
    registry: Registry,
    acme: String,
    owner: Holder,
    ci: Holder,
}

impl Team {
    fn new() -> Self {
        let registry = Registry::start();
        let (owner, ci) = (Holder::on(Project::new()), Holder::on(registry.project("")));
        let team = Self { acme: registry.address("acme"), registry, owner, ci };
        team.registry.publisher.ok(["namespace", "create", &team.acme]);
        team.key("register", &[&team.owner.key]).exits(0);
        team.endorse(&team.owner, &team.ci, &["--name", "ci"]).exits(0);
        team
    }

    /// `wardian key VERB NAMESPACE ...`, with an owner's token.
    fn key(&self, verb: &str, rest: &[&str]) -> Run {
        self.registry.publisher.run(["key", verb, &self.acme].iter().chain(rest))
    }

    fn endorse(&self, by: &Holder, whom: &Holder, options: &[&str]) -> Run {
        let endorse = ["key", "endorse", &self.acme, &whom.key, "--out", "endorsement.json"];
        by.machine.ok(endorse.iter().chain(options));
        let file = by.machine.path("endorsement.json");
        let run = self.key("submit", &[file.to_str().unwrap()]);
        std::fs::remove_file(file).unwrap();
        run
    }

    fn colleague(&self) -> Holder {
        Holder::on(self.registry.project(""))
    }

    fn publish(&self, by: &Holder, version: &str) -> Run {
        by.machine.write("main.tf", saying(version));
        by.machine.run(["publish", ".", &self.registry.address(APP), "--version", version])
    }

    fn countersign(&self, by: &Holder, version: &str, digest: &str) -> Run {
        let app = self.registry.address(APP);
        by.machine.run(["countersign", &app, "--version", version, "--digest", digest])
    }

    fn consumer(&self) -> Project {
        self.registry.project(&calling_app("~> 1.0"))
    }
}

fn digest_in(text: &str) -> String {
    text[text.find("sha256:").unwrap()..][.."sha256:".len() + 64].to_owned()
}

#[test]
fn an_offline_owner_key_endorses_a_ci_key() {
    let mut team = Team::new();
    team.publish(&team.ci, "1.0.0").exits(0);
    let listing = team.key("list", &[]).exits(0).says(format!("{} owner root", team.owner.key));
    listing.says(format!("{} signer ci, endorsed by {}", team.ci.key, team.owner.key));

    let pinning = team.consumer();
    pinning.ok(["init"]).says(format!("is now pinned: {}", team.owner.key));
    let lock = pinning.read("wardian.lock");
    assert!(lock.contains(&format!("endorsed_by = \"{}\"", team.owner.key)), "{lock}");

    let listing = team.consumer();
    listing.ok(["trust", &team.acme, &team.owner.key]);
    listing.ok(["init"]).never_says("First use");
    team.registry.stop(Signal::TERM);
    for project in [pinning, listing] {
        project.ok(["init", "--locked"]);
        project.ok(["init", "--locked", "--offline"]);
        project.ok(["plan"]).says("1.0.0");
    }
}

#[test]
fn a_colleague_joins_and_leaves() {
    let team = Team::new();
    let (ada, consumer) = (team.colleague(), team.consumer());
    team.publish(&team.ci, "1.0.0").exits(0);
    consumer.ok(["init"]);

    team.publish(&ada, "1.1.0").exits(1).says("is not a signer");
    team.endorse(&team.ci, &ada, &["--name", "ada"]).exits(1).says("cannot endorse");
    team.endorse(&team.owner, &ada, &["--name", "ada"]).exits(0);
    team.publish(&ada, "1.1.0").exits(0);
    consumer.ok(["init", "--upgrade"]).says("1.0.0 -> 1.1.0").never_says("First use");
    assert!(consumer.read("wardian.lock").contains(&ada.key) && !consumer.has("wardian.toml"));

    team.key("retire", &[&ada.key, "--reason", "Left the team"]).exits(0);
    team.publish(&ada, "1.2.0").exits(1).says("is retired");
    team.endorse(&team.owner, &ada, &["--name", "ada"]).exits(1).says("is retired");
    consumer.forget_packages();
    consumer.ok(["init", "--locked"]).never_says("Warning");
    team.consumer().ok(["init"]).says("1.1.0 (installed)");
    let audit = team.registry.publisher.ok(["audit", &team.acme]);
    audit.says("key.register").says("key.endorse").says("key.retire").says("Left the team");
}

#[test]
fn a_stolen_keys_releases_need_countersigning() {
    let team = Team::new();
    let (consumer, next) = (team.consumer(), team.colleague());
    let digest = digest_in(&team.publish(&team.ci, "1.0.0").exits(0).stdout);
    consumer.ok(["init"]);
    team.publish(&team.ci, "1.1.0").exits(0);

    let run = team.key("compromise", &[&team.ci.key, "--reason", "Printed in a log"]).exits(0);
    run.says(format!("{APP} 1.0.0")).says(format!("{APP} 1.1.0"));
    team.publish(&team.ci, "1.2.0").exits(1).says("is compromised");
    for init in [&["init"][..], &["init", "--locked"], &["init", "--offline"]] {
        consumer.refuses(init).says("Compromised signer").says("wardian countersign");
    }
    team.consumer().refuses(["init"]).says("Compromised signer");

    team.countersign(&next, "1.0.0", &digest).exits(1).says("is not a signer");
    team.endorse(&team.owner, &next, &["--name", "ci-2"]).exits(0);
    team.countersign(&next, "1.1.0", &digest).exits(1).says("Nothing was signed");
    team.countersign(&next, "1.0.0", &digest).exits(0);
    next.machine.ok(["revoke", &team.registry.address(APP), "--version=1.1.0", "--reason=Forged"]);
    team.key("list", &[]).exits(0).never_says(APP);

    consumer.refuses(["init", "--locked"]).says("The lock is out of date");
    consumer.ok(["init"]).says("Wrote wardian.lock");
    assert!(consumer.read("wardian.lock").contains(&format!("signer = \"{}\"", next.key)));
    team.consumer().ok(["init"]).says("1.0.0 (installed)");
}

#[test]
fn a_lost_owner_key_is_replaced_only_with_each_consumers_consent() {
    let team = Team::new();
    let (consumer, heir, ada) = (team.consumer(), Holder::on(Project::new()), team.colleague());
    team.publish(&team.ci, "1.0.0").exits(0);
    consumer.ok(["init"]);

    team.key("register", &[&heir.key]).exits(1).says("retire it first");
    team.key("retire", &[&team.owner.key, "--reason", "Lost"]).exits(0);
    team.key("register", &[&heir.key]).exits(0).says("wardian trust");
    team.endorse(&heir, &team.ci, &["--name", "ci"]).exits(0);
    team.publish(&team.ci, "1.1.0").exits(0);
    consumer.ok(["init", "--upgrade"]).says("1.1.0");
    team.consumer().ok(["init"]).says(format!("is now pinned: {}", heir.key));

    team.endorse(&heir, &ada, &["--name", "ada"]).exits(0);
    team.publish(&ada, "1.2.0").exits(0);
    let advice = format!("wardian trust {} {}", team.acme, heir.key);
    consumer.refuses(["init", "--upgrade"]).says("Untrusted signer").says(advice);
    consumer.ok(["trust", &team.acme, &heir.key]);
    consumer.ok(["init", "--upgrade"]).says("1.2.0");
    consumer.ok(["plan"]);
}

#[test]
fn a_stolen_owner_key_takes_its_endorsements_with_it() {
    let team = Team::new();
    let (consumer, heir) = (team.consumer(), Holder::on(Project::new()));
    team.publish(&team.ci, "1.0.0").exits(0);
    consumer.ok(["init"]);

    team.key("compromise", &[&team.owner.key, "--reason", "Stolen"]).exits(0).says(APP);
    team.publish(&team.ci, "1.1.0").exits(1).says("is not a signer");
    consumer.refuses(["init"]).says("Compromised signer");
    team.key("register", &[&heir.key]).exits(0);
    team.endorse(&heir, &team.ci, &["--name", "ci"]).exits(0);
    team.key("list", &[]).exits(0).never_says(APP);
    consumer.refuses(["init"]).says("Untrusted signer");
    consumer.ok(["trust", &team.acme, &heir.key]).never_says(&team.owner.key);
    consumer.ok(["init"]);
}

#[test]
fn a_spare_owner_key_takes_over_with_nothing_for_consumers_to_do() {
    let registry = Registry::start();
    publish_app(&registry, &["1.0.0"]);
    let (owner, ci) = (Holder::on(Project::new()), Holder::on(registry.project("")));
    let first = registry.key().public().to_string();
    let team = Team { acme: registry.address("acme"), registry, owner, ci };
    let consumer = team.consumer();
    consumer.ok(["init"]);

    team.key("endorse", &[&team.owner.key, "--name", "safe", "--owner"]).exits(0);
    team.key("retire", &[&first, "--reason", "Replaced"]).exits(0);
    team.key("endorse", &[&team.ci.key, "--name", "ci"]).exits(1).says("is retired");
    team.endorse(&team.owner, &team.ci, &["--name", "ci"]).exits(0);
    team.publish(&team.ci, "1.1.0").exits(0);
    consumer.ok(["init", "--upgrade"]).says("1.0.0 -> 1.1.0");
}

#[test]
fn mistakes_with_keys_get_a_reason() {
    let team = Team::new();
    let secret = team.registry.key().to_secret_text();
    team.key("register", &[secret.trim()]).exits(1).says("secret key").never_says(&secret);
    team.key("retire", &[&team.colleague().key, "--reason=x"]).exits(1).says("there is no key");
    team.registry.publisher.write("junk", "{}");
    team.key("submit", &["junk"]).exits(1).says("Invalid endorsement");
    team.key("endorse", &[&team.ci.key, "--name=ci", "--out=junk"]).exits(1).says("exists");

    let other = team.registry.address("other");
    team.owner.machine.ok(["key", "endorse", &other, &team.ci.key, "--name=ci", "--out=e"]);
    let file = team.owner.machine.path("e");
    team.key("submit", &[file.to_str().unwrap()]).exits(1).says("for the namespace \"other\"");
}

fn endorsement(by: &SigningKey, key: &SigningKey, namespace: &str, owner: bool) -> Envelope {
    let (namespace, name) = (namespace.to_owned(), "\u{1b}[2Jname".to_owned());
    Envelope::sign(&Endorsement { namespace, key: key.public(), name, owner }, by)
}

fn tell(registry: &Impostor, keys: KeyList) {
    registry.answer("namespaces/acme/keys", "200 OK", json!(keys).to_string().as_bytes());
}

#[test]
fn a_registry_cannot_add_a_key() {
    let registry = Impostor::start();
    let [owner, ci, intruder] = [(); 3].map(|()| SigningKey::generate().unwrap());
    let project = registry.project(&calling_app("~> 1.0"));
    registry.offer_app("1.0.0", "hello", &owner);
    project.ok(["init"]);

    registry.offer_app("1.1.0", "forged", &intruder);
    let own = endorsement(&intruder, &intruder, "acme", true).to_json();
    let claimed = own.replace(&intruder.public().to_string(), &owner.public().to_string());
    let of_ci = endorsement(&owner, &ci, "acme", false);
    for (endorsements, reason) in [
        (vec![], "Untrusted signer"),
        (vec![endorsement(&intruder, &owner, "acme", true)], "Untrusted signer"),
        (vec![of_ci, endorsement(&ci, &intruder, "acme", false)], "Untrusted signer"),
        (vec![endorsement(&owner, &intruder, "other", false)], "bad endorsement"),
        (vec![Envelope::from_json(claimed.as_bytes()).unwrap()], "bad endorsement"),
    ] {
        let roots = vec![intruder.public(), owner.public()];
        tell(&registry, KeyList { roots, endorsements, ..KeyList::default() });
        project.refuses(["init", "--upgrade"]).says(reason);
    }

    // Nor can a lock claim an endorsement that was never made.
    tell(&registry, KeyList::default());
    registry.offer_app("1.0.0", "hello", &intruder);
    project.forget_packages();
    project.ok(["trust", &format!("{}/acme", registry.host), &owner.public().to_string()]);
    let claim = format!("signer = \"{}\"\nendorsed_by =", intruder.public());
    project.edit("wardian.lock", "signer =", &claim);
    project.refuses(["init", "--locked"]).says("Untrusted signer");
}

#[test]
fn a_registry_cannot_take_back_a_compromise() {
    let registry = Impostor::start();
    let [owner, stolen] = [(); 2].map(|()| SigningKey::generate().unwrap());
    let project = registry.project(&calling_app("~> 1.0"));
    let endorsements = vec![endorsement(&owner, &stolen, "acme", false)];
    let keys = KeyList { roots: vec![owner.public()], endorsements, ..KeyList::default() };
    registry.offer_app("1.0.0", "hello", &owner);
    project.ok(["init"]);

    tell(&registry, KeyList { compromised: [stolen.public()].into(), ..keys.clone() });
    project.ok(["init", "--locked"]).never_says("Wrote");
    project.ok(["init"]).says("Wrote wardian.lock");
    tell(&registry, keys);
    registry.offer_app("1.1.0", "forged", &stolen);
    project.refuses(["init", "--upgrade"]).says("Compromised signer");

    registry.answer("namespaces/acme/unvouched", "200 OK", br#"{"releases":[]}"#);
    let list = project.ok(["key", "list", &format!("{}/acme", registry.host)]);
    list.says("name, endorsed by").never_says("\u{1b}");
}
