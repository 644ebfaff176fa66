//! Races, crashes and garbage collection never leave half a version.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rustix::process::{Signal, kill_process};
use serde_json::Value;

use super::support::{Upload, as_admin, eventually, publish};

#[test]
fn racing_publishes_have_one_winner() {
    let registry = crate::deployment();
    // The first round also races to start the namespace.
    for version in ["1.0.0", "1.0.1", "1.0.2"] {
        let race = |index: usize| {
            let text = format!("{version} by {index}");
            let upload = Upload::module("acme/app/any", version, &text, &registry.key());
            (upload.send(registry.replica(index), &registry.token).unwrap(), upload)
        };
        let mut results: Vec<_> = thread::scope(|scope| {
            let racers: Vec<_> = (0..8).map(|index| scope.spawn(move || race(index))).collect();
            racers.into_iter().map(|racer| racer.join().unwrap()).collect()
        });
        results.sort_by_key(|(status, _)| *status);
        let statuses = Vec::from_iter(results.iter().map(|(status, _)| *status));
        assert_eq!(statuses, [201, 409, 409, 409, 409, 409, 409, 409]);
        for replica in registry.replicas() {
            assert!(results[0].1.is_on(replica, &registry.token));
        }
    }
}

#[test]
fn a_kill_among_publishes_loses_none_that_was_acknowledged() {
    let mut registry = crate::deployment();
    for round in 1..=4 {
        let acknowledged = AtomicUsize::new(0);
        let publish_until_killed = |worker: usize| {
            let (name, mut sent) = (format!("acme/app{round}-{worker}/any"), Vec::new());
            loop {
                let version = format!("1.0.{}", sent.len());
                let text = format!("{name} {version}");
                let upload = Upload::module(&name, &version, &text, &registry.key());
                let Ok(status) = upload.send(registry.replica(0), &registry.token) else {
                    return (sent, upload);
                };
                if acknowledged.fetch_add(1, Ordering::SeqCst) == round * 2 {
                    kill_process(registry.replica(0).pid(), Signal::KILL).unwrap();
                }
                assert_eq!(status, 201);
                sent.push(upload);
            }
        };
        let results: Vec<_> = thread::scope(|scope| {
            let start = |worker| scope.spawn(move || publish_until_killed(worker));
            let workers: Vec<_> = (0..4).map(start).collect();
            workers.into_iter().map(|worker| worker.join().unwrap()).collect()
        });
        registry.stop(Signal::KILL);
        registry.restart();
        let (replica, token) = (registry.replica(0), &registry.token);
        for (sent, in_flight) in results {
            assert!(sent.iter().all(|upload| upload.is_on(replica, token)));
            let was_recorded = in_flight.is_on(replica, token);
            assert_eq!(
                in_flight.send(replica, token).unwrap(),
                if was_recorded { 200 } else { 201 }
            );
        }
    }
    registry.admin(["verify"]).exits(0);
}

#[test]
fn gc_with_no_grace_never_takes_an_archive_from_a_publish() {
    let registry = crate::deployment();
    publish(&registry, "acme/first/any", "1.0.0");
    let publish_many = |worker: usize| {
        for number in 0..10 {
            let name = format!("acme/app{worker}-{number}/any");
            let upload = Upload::module(&name, "1.0.0", &name, &registry.key());
            // It may be told to try again, but never that a version with no archive is there.
            eventually(|| upload.send(registry.replica(worker), &registry.token).unwrap() == 201);
        }
    };
    thread::scope(|scope| {
        let workers = [0, 1].map(|worker| scope.spawn(move || publish_many(worker)));
        for _ in (0..40).take_while(|_| !workers.iter().all(|worker| worker.is_finished())) {
            registry.admin(["gc", "--grace=0s"]).exits(0);
        }
    });
    registry.admin(["verify"]).exits(0).says("21 archives");
}

#[test]
fn a_download_counts_once_and_outlasts_a_stop_that_runs_out_of_time() {
    let mut registry = crate::deployment_with(&["--shutdown-timeout=1"]);
    let path = publish(&registry, "acme/app/any", "1.0.0").path;
    for method in ["HEAD", "GET"] {
        as_admin(&registry, &format!("{method} {path}/archive"), Value::Null);
    }
    let mut unfinished = TcpStream::connect(&registry.replica(0).host).unwrap();
    let head = "POST /v1/login/token HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n";
    unfinished.write_all(head.as_bytes()).unwrap();
    unfinished.read_exact(&mut [0]).unwrap();
    assert!(registry.stop(Signal::TERM).success());
    registry.restart();
    let usage = as_admin(&registry, "GET /api/v1/modules/acme/app/any/usage", Value::Null);
    assert_eq!(usage["versions"][0]["downloads"], 1);
}
