//! A registry with rows in every table, kept as SQLite, as a backup and as a PostgreSQL dump.

use std::path::Path;
use std::process::Command;
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::{Value, json};
use wardian_tests::http_server::Reply;
use wardian_tests::modules::{self, saying, tarball};
use wardian_tests::stored::{ANSWERS, HOME, Stored, copy, mirror_flags, placeholders};
use wardian_tests::{Backend, Oidc, Platform, Postgres, Project, Registry, Replica, Run, Visitor};

use super::answers_text;
use crate::api::sessions::{LISTENER, LOGIN, balanced, sign_in};
use crate::api::support::{Upload, as_admin, eventually, token};

pub const PLATFORMS: [&str; 4] = ["darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"];
const MIRRORED: &str = "/v1/mirror/modules/up.test/acme/app/any";
const STALLED: &str = "/stalled.tgz";
const ACME: &str = "/api/v1/namespaces/acme";

pub struct Site {
    pub registry: Registry,
    /// Serves archives, and is the mirror's upstream.
    pub web: modules::Site,
    /// A publisher, whose key the namespace's root has endorsed.
    pub ada: Project,
}

impl Site {
    pub fn fill() -> Self {
        let web = modules::Site::start();
        let flags = mirror_flags(&web.host());
        let registry = Registry::start_with(&flags.each_ref().map(String::as_str));
        let site = Self { registry, web, ada: Project::new() };
        site.publish();
        site.admit_others();
        site.mirror();
        site
    }

    fn publish(&self) {
        let Self { registry, ada, web } = self;
        let (owner, acme) = (&registry.publisher, &*registry.address("acme"));
        registry.publish_notes("0.1.0");
        let hook = web.page("/hook", || Reply::new(200));
        owner.ok(["webhook", "create", acme, "ci", &hook, "--event=yank"]);

        as_admin(registry, "POST /api/v1/accounts", json!({ "name": "ada" }));
        as_admin(registry, &format!("PUT {ACME}/members/ada"), json!({ "role": "publisher" }));
        let lasting = |name| json!({ "account": "ada", "name": name, "role": "publisher", "lifetime": u32::MAX });
        registry.login_with(ada, &token(registry, lasting("laptop"))).exits(0);
        token(registry, lasting("lost"));
        as_admin(registry, "DELETE /api/v1/tokens/ada/lost", Value::Null);
        for (name, user, end) in [
            ("ada", ada, None),
            ("left", &Project::new(), Some("retire")),
            ("stolen", &Project::new(), Some("compromise")),
        ] {
            let key = user.ok(["key", "generate"]).stdout;
            owner.ok(["key", "endorse", acme, key.trim(), "--name", name]);
            end.map(|end| owner.ok(["key", end, acme, key.trim(), "--reason=Gone"]));
        }

        let app = registry.address("acme/app/any");
        let null = "terraform {\n  required_providers { null = { version = \">= 3\" } }\n}\n";
        ada.write("app/main.tf", saying("app") + null);
        ada.write("app/README.md", "# App\n\nGröße.").write("app/CHANGELOG.md", "## 1.0.0\nFirst");
        ada.write("app/examples/small/README.md", "An example.");
        for version in ["1.0.0", "1.0.1", "1.0.2", "1.1.0"] {
            ada.ok(["publish", "app", &app, "--version", version]);
        }
        for (mark, version) in [("deprecate", "1.0.0"), ("yank", "1.0.1"), ("revoke", "1.0.2")] {
            owner.ok([mark, &app, "--version", version, "--reason=Größe"]);
        }
        let deliveries = format!("GET {ACME}/webhooks/ci/deliveries");
        eventually(|| as_admin(registry, &deliveries, Value::Null).to_string().contains("200 OK"));

        let rules = "package rules\nwarn contains \"stored\" if true\n";
        registry.publish_module("acme/rules/policy", "1.0.0", &[("rules.rego", rules)]);
        for name in ["dns", "mail"] {
            registry.publish_native(name, "1.0.0", &PLATFORMS.map(|it| (it, it.as_bytes())));
        }
    }

    /// A person from an identity provider, and a CI job.
    fn admit_others(&self) {
        let (oidc, github) = (Oidc::start(Visitor::SITE), Platform::start());
        let more =
            ["--oidc-role=all=acme:reader".into(), format!("--ci-issuer=github={}", github.url())];
        let replicas = balanced(&self.registry, &[oidc.flags(), more.into()].concat());
        oidc.set_people(json!({ "1": { "preferred_username": "bo", "groups": ["all"] } }));
        let mut visitor = Visitor::balanced(&replicas);
        let page = visitor.open("/signin?next=/manage/tokens");
        let back = oidc.authenticate(&mut visitor, &page, "1");
        visitor.follow(back).shows(200, ">bo<");

        let identity =
            json!({ "issuer": "github", "repository": "acme/modules", "role": "reader" });
        let trust = format!("PUT {ACME}/identities/ci");
        assert!(replicas[0].call(&self.registry.token, &trust, identity).0 < 300);
        let job = json!({ "identity_token": github.token(Visitor::SITE, json!({})) });
        assert_eq!(replicas[0].call("", "POST /api/v1/job-tokens", job).0, 201);
    }

    fn mirror(&self) {
        let archive = self.web.file("/up.tgz", tarball("main.tf", &saying("mirrored")));
        let stalled = self.web.page(STALLED, Reply::never);
        self.web.list("acme/app/any", &[("1.0.0", &archive), ("2.0.0", &stalled)]);
        assert_eq!(self.registry.head(&format!("{MIRRORED}/1.0.0/download"), &[]).status, 204);
    }

    pub fn keep_home(&self, stored: &Stored) {
        let home = stored.dir.join(HOME);
        let places = placeholders(&self.ada, &[&self.registry.host]);
        copy(&self.ada.home().join("credentials"), &home.join("credentials"), &places);
        fs::copy(self.ada.home().join("signing.key"), home.join("signing.key")).unwrap();
        fs::write(home.join("admin.token"), &self.registry.token).unwrap();
    }

    pub fn keep(mut self, stored: &Stored) {
        self.registry.stop(Signal::TERM);
        let (backup, data) = (stored.dir.join("backup"), self.registry.data());
        self.registry.admin(["export", backup.to_str().unwrap()]).exits(0);

        self.leave_work_unfinished(self.registry.dir(), &[]);
        // A clean stop moves the write-ahead log into the database.
        stored.serve(self.registry.dir(), &[]).stop(Signal::TERM);
        let kept = stored.dir.join("registry");
        copy(&data.join("archives"), &kept.join("archives"), &[]);
        assert!(!data.join("registry.db-wal").exists());
        fs::copy(data.join("registry.db"), kept.join("registry.db")).unwrap();

        let (operator, database) = (Project::new(), Postgres::create());
        let flags = [format!("--database={}", database.url())];
        let mut import = Backend::Local.command(&operator.dir());
        // The audit trail records the path, which is to name no machine.
        copy(&backup, &operator.path("backup"), &[]);
        Run::of(import.args(["import", "backup"]).args(&flags)).exits(0);
        self.leave_work_unfinished(&operator.dir(), &flags);
        let tables = database.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
        for table in tables.stdout.lines() {
            let row = database.query(&format!("SELECT 1 FROM {table} LIMIT 1"));
            assert_eq!(row.stdout.trim(), "1", "the fixtures need a row in {table}");
        }
        let dump = Run::of(Command::new("pg_dump").args(["--no-owner", &database.url()])).exits(0);
        fs::write(stored.dir.join("postgres.sql"), dump.stdout).unwrap();

        let replica = stored.serve(self.registry.dir(), &[]);
        let answers = requests().map(|path| (path.clone(), stored.get(&replica, &path)));
        fs::write(kept.join(ANSWERS), answers_text(answers)).unwrap();
    }

    /// Fills the tables that a backup leaves out: a session, a login, a publish and a fetch.
    fn leave_work_unfinished(&self, dir: &Path, flags: &[String]) {
        let token = &self.registry.token;
        let public = [format!("--public-url={}", Visitor::SITE)];
        let flags = [flags, &public, &mirror_flags(&self.web.host())].concat();
        let replicas = [Replica::start(&Backend::Local, dir, "127.0.0.1:0", &flags)];
        let mut visitor = sign_in(&replicas, token).0;
        let consent = visitor.open(&format!("{LOGIN}&redirect_uri={LISTENER}"));
        visitor.post(&consent, "Allow", &[("decision", "allow"), ("role", "reader")]);

        let (archives, aside) = (dir.join("data/archives"), dir.join("aside"));
        fs::rename(&archives, &aside).and_then(|()| fs::write(&archives, "")).unwrap();
        let upload = Upload::module("acme/failed/any", "1.0.0", "failed", &self.registry.key());
        assert!(upload.send(&replicas[0], token).unwrap() >= 500);
        fs::remove_file(&archives).and_then(|()| fs::rename(aside, archives)).unwrap();

        let fetches = || self.web.logins_at(STALLED).len();
        let before = fetches();
        thread::scope(|scope| {
            let bearer = format!("Bearer {token}");
            let (replica, line) = (&replicas[0], format!("GET {MIRRORED}/2.0.0/download"));
            scope.spawn(move || {
                replica.try_request(
                    &line,
                    &[("Authorization", &bearer), ("Host", &replica.host)],
                    b"",
                )
            });
            eventually(|| fetches() > before);
            rustix::process::kill_process(replica.pid(), Signal::KILL).unwrap();
        });
    }
}

/// Those whose answers do not change with time.
fn requests() -> impl Iterator<Item = String> {
    let releases = [
        ("modules/acme/app/any", "1.1.0"),
        ("modules/acme/rules/policy", "1.0.0"),
        ("providers/acme/notes", "0.1.0"),
        ("providers/acme/dns", "1.0.0"),
    ];
    let of_releases = releases.into_iter().flat_map(|(package, version)| {
        let parts = ["", "/details", "/archive"].map(|part| format!("{package}/{version}{part}"));
        parts.into_iter().chain([package.to_owned()])
    });
    let of_acme = ["audit", "identities", "keys", "members", "webhooks", "webhooks/ci/deliveries"];
    let general = ["accounts", "namespaces", "packages", "tokens", "whoami"].map(str::to_owned);
    let own = of_releases.chain(general).map(|path| format!("/api/v1/{path}"));
    let stock =
        ["modules/acme/app/any", "providers/acme/dns", "mirror/modules/up.test/acme/app/any"];
    own.chain(of_acme.map(|part| format!("{ACME}/{part}")))
        .chain(stock.map(|package| format!("/v1/{package}/versions")))
}
