use std::sync::{Condvar, Mutex};
use std::time::Duration;

use serde_json::json;
use wardian_tests::Project;
use wardian_tests::http_server::HttpServer;

use super::{APPLY, DESTROY, PLAN, Scripted, reply};

const WITH_STATUS: &str = r#"path = "/k"
    body = { n = 1 }
    status {
      field  = "s"
      ready  = ["up"]
      failed = ["bad"]
      gone   = ["deleted"]
    }"#;
const WITH_OPERATION: &str = r#"path = "/k"
    operation {
      field    = "s"
      ready    = ["done"]
      failed   = ["bad"]
      id_field = "made"
    }"#;

#[test]
fn it_waits_for_a_status_after_each_write() {
    let api = Scripted::new();
    api.declare(WITH_STATUS);
    let create = r#"POST /k {"n":1} => 201 {"id":1,"n":1,"s":"new"}
                    GET /k/1 => 404
                    GET /k/1 => 200 {"s":"up"}"#;
    api.run(APPLY, create).exits(0);
    assert_eq!(api.stored("output"), json!({ "s": "up" }));

    api.edit("n = 1", "n = 2");
    let update = r#"GET /k/1 => 200 {"s":"up"}
                    PUT /k/1 {"n":2} => 202
                    GET /k/1 => 200 {"s":"busy"}
                    GET /k/1 => 200 {"s":"up"}"#;
    api.run(APPLY, update).exits(0);

    let delete = r#"GET /k/1 => 200 {"s":"up"}
                    DELETE /k/1 => 204
                    GET /k/1 => 200 {"s":"busy"}
                    GET /k/1 => 200 {"s":"LAST"}"#;
    api.run(DESTROY, &delete.replace("LAST", "bad")).exits(1).says("means failure");
    api.run(DESTROY, &delete.replace("LAST", "deleted")).says("1 destroyed");
}

#[test]
fn an_object_that_never_gets_ready_is_kept_and_then_replaced() {
    let api = Scripted::new();
    api.declare(WITH_STATUS);
    let create = r#"POST /k {"n":1} => 201 {"id":1}
                    GET /k/1 => 200 {"s":"bad"}"#;
    api.run(APPLY, create).exits(1).says("status is \"bad\"");
    assert_eq!(api.instance()["status"], "tainted");

    let replace = r#"GET /k/1 => 200 {"s":"bad"}
                     DELETE /k/1 => 202
                     GET /k/1 => 200 {"s":"bad"}
                     GET /k/1 => 410
                     POST /k {"n":1} => 201 {"id":2,"n":1,"s":"up"}"#;
    api.run(APPLY, replace).exits(0);
}

#[test]
fn a_wait_has_a_limit() {
    let server = HttpServer::start(|_| reply(r#"200 {"id":1}"#));
    let project = Project::with_rest(&server.url(), "");
    let main = format!("resource \"rest_object\" \"a\" {{\n{WITH_STATUS}\nwait_seconds = 1\n}}");
    project.write("main.tf", main).fails(APPLY).says("\"s\" to be up");
    assert_eq!(project.ok(["state", "list"]).stdout, "rest_object.a\n");
}

#[test]
fn it_follows_a_202_to_the_object() {
    let api = Scripted::new();
    api.declare("path = \"/k\"");
    let create = r#"POST /k => 202 {"id":"job"} | location: /jobs/job
                    GET /jobs/job => 202
                    GET /jobs/job => 303 | location: /k/7
                    GET /k/7 => 200 {}"#;
    api.run(APPLY, create).exits(0);
    let delete = "GET /k/7 => 200 {}
                  DELETE /k/7 => 202 | location: /jobs/2
                  GET /jobs/2 => 202
                  GET /jobs/2 => 204
                  GET /k/7 => 404";
    api.run(DESTROY, delete).exits(0);
}

#[test]
fn an_operation_that_was_lost_from_sight_is_taken_up_again() {
    let api = Scripted::new();
    api.declare(WITH_OPERATION);
    let begin = "POST /k => 202 | location: /jobs/1\nGET /jobs/1 => ";
    api.run(APPLY, &format!(r#"{begin}200 {{"s":"bad","why":"quota"}}"#)).exits(1).says("quota");
    let failed = r#"GET /jobs/1 => 200 {"s":"bad"}"#;
    api.run(PLAN, failed).says("1 to add, 0 to change, 0 to destroy");

    api.run(APPLY, &format!("{failed}\n{begin}500")).exits(1);
    assert_eq!(api.instance()["status"], "tainted");
    let delete = r#"GET /jobs/1 => 200 {"s":"done","made":7}
                    GET /k/7 => 200 {}
                    DELETE /k/7 => 202 | operation-location: /jobs/2
                    GET /jobs/2 => 200 {"s":"running"}
                    GET /jobs/2 => 200 {"s":"done"}
                    GET /k/7 => 404"#;
    api.run(DESTROY, delete).says("1 destroyed");
}

#[test]
fn a_hundred_creates_wait_for_the_server_at_once() {
    let (arrived, all_here) = (Mutex::new(0), Condvar::new());
    let server = HttpServer::start(move |_| {
        let mut count = arrived.lock().unwrap();
        *count += 1;
        all_here.notify_all();
        let wait = all_here.wait_timeout_while(count, Duration::from_secs(120), |it| *it < 100);
        reply(if wait.unwrap().1.timed_out() { "400" } else { r#"201 {"id":1,"n":1}"# })
    });
    let project = Project::with_rest(&server.url(), "");
    let main = "resource \"rest_object\" \"a\" {\ncount = 100\npath = \"/k\"\nbody = { n = 1 }\n}";
    project.write("main.tf", main).ok(["apply", "-auto-approve", "-parallelism=100"]);
    assert_eq!(server.requests().len(), 100);
}
