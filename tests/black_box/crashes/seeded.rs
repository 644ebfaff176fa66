//! Applies that go wrong at random. `WARDIAN_FAULT_APPLIES` says how many, over all three backends,
//! and `WARDIAN_FAULT_SEED` picks other faults.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use super::servers::{Fault, Strike};
use super::site::{APPLY, Backend, Site};

const QUICK_SAMPLE: u64 = 36;
const KEYS: [&str; 3] = ["a", "b", "c"];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Creates, updates, replaces or deletes the objects of each key.
fn change(items: &mut Value, round: u64, rng: &mut Rng) {
    for key in KEYS {
        match (items.get_mut(key), rng.u8(..5)) {
            (None, _) => items[key] = json!({ "generation": round, "size": 0 }),
            (Some(item), 0 | 1) => item["generation"] = round.into(),
            (Some(item), 2) => item["size"] = round.into(),
            (Some(_), _) => _ = items.as_object_mut().unwrap().remove(key),
        }
    }
}

fn strike(backend: Backend, rng: &mut Rng) -> Strike {
    use Fault::*;
    let (faults, requests): (&[_], _) = match backend {
        Backend::Local => (&[Kill, Kill, HangUp], 7),
        Backend::Http => (&[Kill, Kill, Kill, HangUp, HangUp, RefuseWrites, Outage], 14),
        Backend::S3 => (&[Kill, Kill, Kill, HangUp, HangUp, RefuseWrites, Outage, StealLock], 22),
    };
    Strike {
        fault: *rng.choice(faults).unwrap(),
        countdown: rng.usize(..requests),
        after_effect: rng.bool(),
    }
}

fn survives_faults(backend: Backend) {
    let seed = setting("WARDIAN_FAULT_SEED", 1);
    let (site, mut rng) = (Site::new(backend), Rng::with_seed(seed * 3 + backend as u64));
    let start = Instant::now();
    site.converge(&["a"]);
    let (mut usual, mut items) = (start.elapsed().min(Duration::from_secs(1)), json!({}));
    let mut tally = BTreeMap::<_, usize>::new();
    for round in 1..=setting("WARDIAN_FAULT_APPLIES", QUICK_SAMPLE).div_ceil(3) {
        change(&mut items, round, &mut rng);
        site.want(&items);
        let (mut apply, mut lifetime) = (site.command(APPLY), None);
        apply.arg(format!("-parallelism={}", rng.choice([1, 10]).unwrap()));
        let fault = match rng.u8(..6) {
            0 => format!("killed after {:?}", lifetime.insert(usual.mul_f64(rng.f64()))),
            1 => {
                let blocks = rng.u32(..30);
                apply = site.with_file_limit(&apply, blocks);
                format!("files of at most {blocks} blocks")
            }
            _ => format!("{:?}", site.servers.world().strike.insert(strike(backend, &mut rng))),
        };
        let (loses_directory, keeps_artifact) = (rng.u8(..3) == 0, rng.bool());
        // An `http` backend has no place for a note that a stock client would leave alone.
        let is_rewritten = rng.u8(..5) == 0 && backend != Backend::Http;
        eprintln!("{backend:?} {round}: {fault}, lost: {loses_directory}, stock: {is_rewritten}");

        let run = site.supervise(&mut apply, lifetime);
        if loses_directory {
            site.lose_directory(keeps_artifact);
        }
        if is_rewritten {
            site.rewrite_as_stock_client();
        }
        *tally.entry(run.code.map_or("killed", |it| ["ok", "failed"][it as usize])).or_default() +=
            1;
        *tally.entry("objects imported").or_default() += site.repair(&run);
        // The other times, the next fault hits what this one left.
        if rng.bool() {
            let start = Instant::now();
            site.converge(&Vec::from_iter(items.as_object().unwrap().keys().map(String::as_str)));
            usual = start.elapsed();
        }
    }
    site.want(&json!({}));
    site.converge(&[]);
    eprintln!("{backend:?}: {tally:?}");
    assert!(tally.contains_key("killed") || tally.contains_key("failed"), "no fault struck");
}

#[test]
fn local_state_survives_faults() {
    survives_faults(Backend::Local);
}

#[test]
fn http_state_survives_faults() {
    survives_faults(Backend::Http);
}

#[test]
fn s3_state_survives_faults() {
    survives_faults(Backend::S3);
}
