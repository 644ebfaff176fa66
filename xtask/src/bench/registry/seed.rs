//! Fills a registry by writing to its files, since 100,000 publishes would take many minutes.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wardian_package::{Digest, Envelope, Packed, Packer, ReleaseStatement, SigningKey, Version};

use super::servers::{Server, Tools};

pub(super) const PACKAGES: usize = 10_000;
pub(super) const VERSIONS: usize = 10;
const NAMESPACES: usize = 100;

/// Makes the private namespaces, and returns the token of an account that may only read them.
pub(super) fn reader(registry: &Server, dir: &Path) -> Result<String> {
    let admin = fs::read_to_string(dir.join("data/admin.token"))?;
    let ask = |method, path: &str, body: Value| {
        registry.ask(method, &format!("/api/v1/{path}"), admin.trim(), &body.to_string())
    };
    ask("POST", "accounts", json!({"name": "ci"}))?;
    for name in (0..NAMESPACES).map(|index| format!("team{index}")) {
        ask("POST", "namespaces", json!({"name": name}))?;
        ask("PUT", &format!("namespaces/{name}/members/ci"), json!({"role": "reader"}))?;
    }
    let made = ask("POST", "tokens", json!({"account": "ci", "name": "bench", "role": "reader"}))?;
    Ok(made.json()["secret"].as_str().context("the registry gave no token")?.to_owned())
}

/// Returns each release's package, version and archive path. Neighbours are of different packages.
pub(super) fn releases(tools: &Tools, dir: &Path) -> Result<Vec<(String, Version, String)>> {
    let variable =
        |index: u8| format!("variable \"v{index}\" {{ default = \"{}\" }}\n", Digest::of([index]));
    let main: String = (0..40).map(variable).collect();
    let Packed { tree, mut archive } = Packer::pack_files(&[("main.tf", main.as_bytes())])?;
    let digest = tree.digest();
    // No request here verifies an envelope, so one of the right size stands for them all.
    let (package, version) = ("team0/module0/aws".parse()?, Version::new(1, 0, 0));
    let statement = ReleaseStatement { package, version, digest };
    let envelope = Envelope::sign(&statement, &SigningKey::generate()?).to_json();
    for shard in 0..=u8::MAX {
        fs::create_dir_all(dir.join(format!("data/archives/{shard:02x}")))?;
    }

    let input = json!({"type": "string", "default": "null", "nullable": true, "validations": 0,
                       "description": "What this input sets, in a sentence of the usual length."});
    let inputs = Value::from_iter((0..40).map(|index| (format!("v{index}"), input.clone())));
    let modules = json!({"": {"public": true, "variables": inputs}});
    let interface = json!({"format": 1, "interface": {"modules": modules}});
    let row = |n| format!("| <a name=\"v{n}\"></a> [v{n}](#v{n}) | What it sets. | `string` |\n");
    let rows: String = (0..40).map(row).collect();
    let readme = format!("# Module\n\nA network.\n\n| Name | About | Type |\n|-|-|-|\n{rows}");

    let mut sql = String::from("BEGIN; CREATE TEMP TABLE seeds (package, version, archive);\n");
    let mut releases = Vec::new();
    for index in 0..PACKAGES * VERSIONS {
        let (id, version) = (index % PACKAGES, Version::new(1, (index / PACKAGES) as u64, 0));
        let namespace = format!("team{}", id % NAMESPACES);
        let package = format!("{namespace}/module{id}/aws");
        if index < PACKAGES {
            writeln!(
                sql,
                "INSERT INTO packages (id, namespace_id, kind, name, current_version)
                 SELECT {id}, id, 'module', '{package}', '1.{}.0'
                 FROM namespaces WHERE name = '{namespace}';",
                VERSIONS - 1
            )?;
        }
        // The time in the gzip header makes each archive a different file.
        archive[4..8].copy_from_slice(&(index as u32).to_le_bytes());
        let hex = Digest::of(&archive).hex();
        let file = format!("archives/{}/{hex}", &hex[..2]);
        fs::write(dir.join("data").join(&file), &archive)?;
        writeln!(sql, "INSERT INTO seeds VALUES ({id}, '{version}', 'sha256:{hex}');")?;
        releases.push((package, version, format!("/{file}")));
    }
    writeln!(
        sql,
        "INSERT INTO versions
         (package_id, version, digest, envelope, archive, published_by, published_at)
         SELECT package, version, '{digest}', '{envelope}', archive, 1, unixepoch() FROM seeds;
         INSERT INTO release_details (version_id, interface, readme, description)
         SELECT id, '{interface}', '{readme}',
                'A network with public and private subnets in every zone, for service ' || package_id
         FROM versions WHERE version = '1.{}.0';
         COMMIT;",
        VERSIONS - 1
    )?;
    fs::write(dir.join("seed.sql"), sql)?;
    let mut sqlite = tools.command("sqlite3");
    sqlite.arg("-bail").arg(dir.join("data/registry.db")).stdin(File::open(dir.join("seed.sql"))?);
    ensure!(sqlite.status().context("cannot run sqlite3")?.success(), "cannot seed the database");
    // Otherwise the kernel would be writing these files back during the first measurements.
    rustix::fs::syncfs(File::open(dir)?)?;
    Ok(releases)
}
