//! Loads the registry and nginx in turn with `wrk`, on loopback, with the same bytes to serve.

mod pages;
mod seed;
mod servers;

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use self::seed::PACKAGES;
use self::servers::{Server, Tools};
use super::score::Scores;

const SECONDS: u32 = 3;

/// Asks for each path in the file that it is given, round and round.
const SCRIPT: &str = "
local requests, at = {}, 0
function init(args)
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format(nil, path) end
end
function request()
  at = at % #requests + 1
  return requests[at]
end";

/// Pairs of paths with the same answer: the registry's, and nginx's.
type Requests = Vec<(String, String)>;

pub fn run(scores: &mut Scores) -> Result<()> {
    let (tools, temporary) = (Tools::install()?, tempfile::tempdir()?);
    let dir = temporary.path();
    let program = wardian_tests::binary("wardian-registry");
    let token = seed::reader(&Server::registry(&program, dir)?, dir)?;
    let releases = seed::releases(&tools, dir)?;
    let (registry, nginx) = (Server::registry(&program, dir)?, Server::nginx(&tools, dir)?);

    // First, while no version list is cached.
    let packages = Vec::from_iter(releases[..PACKAGES].iter().map(|release| release.0.as_str()));
    pages::run(scores, &registry, &token, &packages)?;

    let (mut lists, mut stock_lists, mut links) = (Vec::new(), Vec::new(), Vec::new());
    fs::create_dir(dir.join("data/lists"))?;
    for (index, (package, version, file)) in releases[..PACKAGES].iter().enumerate() {
        let copy = |path: String, name: String| -> Result<_> {
            fs::write(dir.join("data").join(&name), registry.ask("GET", &path, &token, "")?.body)?;
            Ok((path, format!("/{name}")))
        };
        lists.push(copy(format!("/api/v1/modules/{package}"), format!("lists/{index}"))?);
        stock_lists
            .push(copy(format!("/v1/modules/{package}/versions"), format!("lists/s{index}"))?);
        let path = format!("/v1/modules/{package}/{version}/download");
        let headers = registry.ask("GET", &path, &token, "")?.headers;
        let link = headers.values().find_map(|value| Some(value.split_once(&registry.address)?.1));
        links.push((link.context("the registry gave no link")?.to_owned(), file.clone()));
    }
    let download = |(package, version, file): &(_, _, String)| {
        (format!("/api/v1/modules/{package}/{version}/archive"), file.clone())
    };
    let cases: [(_, Requests); 4] = [
        ("version lists", lists),
        ("downloads", releases.iter().map(download).collect()),
        ("stock version lists", stock_lists),
        ("stock download links", links),
    ];

    fs::write(dir.join("script.lua"), SCRIPT)?;
    for (name, requests) in cases {
        let (ours, theirs): (Vec<_>, Vec<_>) = requests.into_iter().unzip();
        let body = |server: &Server, path| server.ask("GET", path, &token, "").map(|all| all.body);
        ensure!(body(&registry, &ours[0])? == body(&nginx, &theirs[0])?, "{name} differ");
        let load = |server: &Server, paths: &[String]| {
            // Otherwise the first server could wait for the disk, and fill the cache for the second.
            for file in &theirs {
                fs::read(dir.join(format!("data{file}")))?;
            }
            fs::write(dir.join("paths"), paths.join("\n"))?;
            let mut wrk = tools.command("wrk");
            wrk.args(["--threads=1", "--connections=64", "--script=script.lua"]).current_dir(dir);
            wrk.arg(format!("--duration={SECONDS}s"));
            wrk.arg(format!("--header=Authorization: Bearer {token}"));
            rate(wrk.args([&format!("http://{}", server.address), "--", "paths"]))
        };
        let (ours, theirs) = (load(&registry, &ours)?, load(&nginx, &theirs)?);
        let detail = format_args!("{ours:.0} a second against nginx's {theirs:.0}");
        scores.at_least(format_args!("registry, {name}"), ours / theirs, 0.5, detail);
    }
    println!("The registry's peak memory: {:.0} MB", registry.peak_bytes()? / 1e6);
    Ok(())
}

fn rate(wrk: &mut Command) -> Result<f64> {
    let report = String::from_utf8(wrk.output().context("cannot run wrk")?.stdout)?;
    ensure!(!report.contains("Non-2xx") && !report.contains("errors"), "requests failed: {report}");
    let rate = report.lines().find_map(|line| line.strip_prefix("Requests/sec:"));
    Ok(rate.with_context(|| format!("wrk gave no rate: {report}"))?.trim().parse()?)
}
