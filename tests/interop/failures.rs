//! A publish is cut off at each of its exchanges with PostgreSQL and S3 in turn.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use wardian_tests::{Backend, Registry, Replica};

use crate::api::support::{Upload, eventually, publish};

#[derive(Clone, Copy, PartialEq)]
enum Server {
    Postgres,
    S3,
}

/// What goes wrong between a replica and its servers.
#[derive(Default)]
struct Fault {
    /// How many more messages get through.
    countdown: Option<usize>,
    /// The replica to kill, if it is to be killed.
    victim: Option<Pid>,
    /// The server whose message was the first to be lost. It stays out of reach.
    down: Option<Server>,
}

impl Fault {
    fn lets_through(&mut self, server: Server) -> bool {
        if self.countdown == Some(0) {
            self.down = Some(server);
            self.victim.iter().for_each(|pid| kill_process(*pid, Signal::KILL).unwrap());
        }
        self.countdown = self.countdown.and_then(|left| left.checked_sub(1));
        self.down != Some(server)
    }
}

/// Listens in front of a test's own server, and returns its port.
fn relay(server: Server, port: u16, fault: &Arc<Mutex<Fault>>) -> u16 {
    let (listener, fault) = (TcpListener::bind("127.0.0.1:0").unwrap(), fault.clone());
    let own_port = listener.local_addr().unwrap().port();
    let pump = move |mut from: TcpStream, mut to: TcpStream, is_answer: bool| {
        let fault = fault.clone();
        // For the database, losing a request is the same as losing the answer before it.
        let passes = move || {
            (server == Server::Postgres && !is_answer) || fault.lock().unwrap().lets_through(server)
        };
        to.set_nodelay(true).unwrap();
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer)
                && passes()
                && to.write_all(&buffer[..length]).is_ok()
            {}
            // Either may be closed already.
            let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
        });
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let upstream = TcpStream::connect(("127.0.0.1", port)).unwrap();
            pump(client.try_clone().unwrap(), upstream.try_clone().unwrap(), false);
            pump(upstream, client, true);
        }
    });
    own_port
}

fn fail_at_every_step(kills: bool) {
    let registry = Registry::cluster();
    let (healthy, token) = (registry.replica(0), &registry.token);
    publish(&registry, "acme/first/any", "1.0.0");
    let fault = Arc::default();
    let Backend::Shared(mut database, mut bucket) = registry.backend.clone() else {
        unreachable!()
    };
    database.port = relay(Server::Postgres, database.port, &fault);
    bucket.port = relay(Server::S3, bucket.port, &fault);
    let relayed = Backend::Shared(database, bucket);

    let (mut absent, mut struck) = (Vec::new(), Vec::new());
    for step in 0.. {
        let replica = Replica::start(&relayed, registry.dir(), "127.0.0.1:0", &[]);
        let name = format!("acme/app{step}/any");
        let upload = Upload::module(&name, "1.0.0", &name, &registry.key());
        let victim = kills.then(|| replica.pid());
        *fault.lock().unwrap() = Fault { countdown: Some(step), victim, down: None };
        let status = upload.send(&replica, token).ok();
        let down = std::mem::take(&mut *fault.lock().unwrap()).down;

        let is_there = upload.is_on(healthy, token);
        match status {
            Some(201) => assert!(is_there, "step {step} lost what it had acknowledged"),
            Some(status) => assert!(status >= 500, "step {step} answered {status}"),
            None => assert!(kills, "step {step} got no answer"),
        }
        let Some(server) = down else { break };
        struck.push(server);
        if !kills && server == Server::S3 {
            eventually(|| matches!(upload.send(&replica, token).unwrap(), 200 | 201));
        } else if !is_there {
            absent.push(upload);
        }
    }
    assert!(struck.contains(&Server::Postgres) && struck.contains(&Server::S3));

    registry.admin(["gc", "--grace=0s"]).exits(0).never_says("Deleted 0 ");
    for upload in absent {
        // A commit may have been on its way when its replica lost the connection.
        assert!(matches!(upload.send(healthy, token).unwrap(), 200 | 201));
    }
    registry.admin(["verify"]).exits(0);
}

#[test]
fn a_replica_that_is_killed_at_any_step_leaves_the_version_whole_or_absent() {
    fail_at_every_step(true);
}

#[test]
fn storage_that_fails_at_any_step_leaves_the_version_whole_or_absent() {
    fail_at_every_step(false);
}
