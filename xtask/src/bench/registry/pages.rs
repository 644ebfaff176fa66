//! Times searches and package pages against version lists that miss the cache, one at a time.

use std::time::Instant;

use anyhow::Result;

use super::servers::Server;
use crate::bench::score::Scores;

/// Each asks for another package, so that nothing is answered twice.
const ROUNDS: usize = 500;
const TARGET: f64 = 10.0;

pub(super) fn run(
    scores: &mut Scores,
    registry: &Server,
    token: &str,
    packages: &[&str],
) -> Result<()> {
    let names = ["a search for one package", "a search that finds all", "a package page"];
    let mut times = [const { Vec::new() }; 4];
    for pair in packages.as_chunks::<2>().0.iter().take(ROUNDS) {
        let paths = [
            format!("/api/v1/modules/{}", pair[0]),
            format!("/?q={}", pair[1]),
            "/?q=private+subnets".to_owned(),
            format!("/modules/{}", pair[1]),
        ];
        for (path, times) in paths.iter().zip(&mut times) {
            let start = Instant::now();
            registry.ask("GET", path, token, "")?;
            times.push(start.elapsed());
        }
    }
    let [list, pages @ ..] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e3
    });
    for (name, page) in names.into_iter().zip(pages) {
        let detail = format_args!("{page:.2} ms against {list:.2} ms for an uncached version list");
        scores.at_most(format_args!("registry, {name}"), page / list, TARGET, detail);
    }
    Ok(())
}
