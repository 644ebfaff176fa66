use serde_json::json;

use super::{APPLY, DESTROY, PLAN, Scripted};

#[test]
fn only_the_configured_fields_drift() {
    let api = Scripted::new();
    api.declare(
        r#"path = "/u"
           body = { key = "k", n = 1.5, tags = tomap({ a = "1" }), to = tolist([{ p = 1 }]) }"#,
    );
    let sent = r#"{"key":"k","n":1.5,"tags":{"a":"1"},"to":[{"p":1}]}"#;
    let shown =
        r#"{"id":12345678901234567890,"n":1.50,"tags":{"a":"1","b":null},"to":[{"p":1e0,"q":2}]}"#;
    let at = "/u/12345678901234567890";
    api.run(APPLY, &format!("POST /u {sent} => 201 {shown}")).exits(0);
    assert_eq!(api.stored("output")["to"], json!([{ "p": 1, "q": 2 }]));
    api.run(PLAN, &format!("GET {at} => 200 {shown}")).exits(0);

    for (from, to) in [("1.50", "2"), (r#""a":"1","#, ""), ("}]", "},3]"), ("1e0", "null")] {
        let read = format!("GET {at} => 200 {}", shown.replace(from, to));
        api.run(APPLY, &format!("{read}\nPUT {at} {sent} => 200 {shown}")).says("1 changed");
    }
    api.run(PLAN, &format!("GET {at} => 500 broken")).exits(1).says("answered 500").says("broken");
    api.run(PLAN, &format!("GET {at} => 200 <html>")).exits(1).says("not JSON");
    api.run(PLAN, &format!("GET {at} => 404")).exits(2).says("1 to add");
    api.run(DESTROY, &format!("GET {at} => 200 {shown}\nDELETE {at} => 404")).exits(0);
}

#[test]
fn paths_methods_and_envelopes_are_the_users_to_choose() {
    let api = Scripted::new();
    api.declare(
        r#"path             = "/new"
           object_path      = "/o/{id}?full=1"
           update_path      = "/edit/{id}"
           delete_path      = "/drop/{id}"
           update_method    = "PATCH"
           delete_method    = "POST"
           id_field         = "m.a\\.b"
           envelope         = "data"
           request_envelope = "o"
           ignore_fields    = ["m"]
           replace_fields   = ["zone"]
           body             = { a = { b = 1, c = 2 }, d = 3, zone = "x" }"#,
    );
    let read = r#"GET /o/a%2Fb%20%3F%C3%A9?full=1 => 200 {"data":{"d":3,"m":0}}"#;
    let create = r#"POST /new {"o":{"a":{"b":1,"c":2},"d":3,"zone":"x"}} => 200 {"data":{"m":{"a.b":"a/b ?é"}}}"#;
    api.run(APPLY, &format!("{create}\n{read}")).exits(0);
    assert_eq!(api.stored("output"), json!({ "d": 3 }));

    api.edit("b = 1, c = 2", "b = 5");
    let patch =
        r#"PATCH /edit/a%2Fb%20%3F%C3%A9 {"o":{"a":{"b":5,"c":null}}} => 200 {"data":{"d":3}}"#;
    api.run(APPLY, &format!("{read}\n{patch}")).exits(0);
    assert_eq!(api.last_header("content-type").unwrap(), "application/merge-patch+json");

    api.edit("\"x\"", "\"y\"");
    api.run(PLAN, read).exits(2).says("must be replaced");
    api.edit("\"y\"", "\"x\"");
    api.edit("d = 3", "d = timestamp()");
    api.run(PLAN, read).exits(2).says("updated in-place");
    api.edit("/new", "/other");
    api.run(PLAN, read).exits(2).says("must be replaced");
    api.run(DESTROY, &format!("{read}\nPOST /drop/a%2Fb%20%3F%C3%A9 => 204")).exits(0);
}

#[test]
fn an_id_is_given_or_comes_from_the_location() {
    let api = Scripted::new();
    api.declare("path = \"/k/{id}\"\nid = \"a b\"\ncreate_method = \"PUT\"");
    api.run(APPLY, "PUT /k/a%20b => 204\nGET /k/a%20b => 204").exits(0);
    api.declare("path = \"/k\"");
    let script = "GET /k/a%20b => 204
                  DELETE /k/a%20b => 204
                  POST /k => 201 | location: /k/c%2Fd
                  GET /k/c%2Fd => 200 {}";
    api.run(APPLY, script).exits(0);
    assert_eq!(api.instance()["attributes"]["id"], "c/d");
}

#[test]
fn a_lookup_by_id_needs_a_place_for_it() {
    let api = Scripted::new();
    api.project.write("main.tf", "data \"rest_object\" \"a\" {\npath = \"/k\"\nid = 7\n}");
    api.project.refuses(["validate"]).says("must have {id}");
    api.edit("/k", "/k/{id}");
    api.run(APPLY, "GET /k/7 => 200 {}").exits(0);
}

#[test]
fn an_import_sends_only_what_differs_and_never_replaces_by_mistake() {
    let api = Scripted::new();
    api.declare(
        r#"path           = "/new"
           object_path    = "/o/{id}/main"
           envelope       = "data"
           update_method  = "PATCH"
           replace_fields = ["zone", "key"]
           body           = { key = "k", size = 2, zone = "x" }"#,
    );
    let import = |id| {
        api.project.write("import.tf", format!("import {{\nto = rest_object.a\nid = \"{id}\"\n}}"))
    };
    let shown = r#"200 {"data":{"size":1,"state":"on","zone":"x"}}"#;
    import("7");
    api.run(PLAN, "").exits(1).says("Give the object's path");
    import("/o/7/main");
    api.run(PLAN, &format!("GET /o/7/main => {shown}")).exits(1).says("would manage /o/main/main");
    import("/o/{7}/main");
    api.run(PLAN, "GET /o/7/main => 404").exits(1);
    let patch = r#"PATCH /o/7/main {"key":"k","size":2} => 200 {"data":{"size":2}}"#;
    api.run(APPLY, &format!("GET /o/7/main => {shown}\n{patch}")).says("1 imported, 0 added");
    api.run(PLAN, &format!("GET /o/7/main => {}", shown.replace('1', "2"))).exits(0);
}

#[test]
fn a_failed_create_leaves_a_true_state() {
    let api = Scripted::new();
    api.declare("path = \"/k\"");
    api.run(APPLY, "POST /k => 422 name is taken").exits(1).says("name is taken");
    api.run(APPLY, "POST /k => 301 | location: /j").exits(1).says("that it redirects to");

    // With such an id, a deletion would go to whatever is above the collection.
    api.run(APPLY, r#"POST /k => 201 {"id":".."}"#).exits(1).says("no usable id");
    api.run(DESTROY, "").exits(1).says("id is not known");
    api.project.ok(["state", "rm", "rest_object.a"]);

    api.run(APPLY, "POST /k => hang up").exits(1);
    api.run(APPLY, "").exits(1).says("rest_object.a");
}

#[test]
fn credentials_come_from_the_host() {
    let api = Scripted::new();
    for (arguments, message) in [
        ("path = \"/k\"\nheaders = { Authorization = \"x\" }", "under \"secrets\" in wardian.toml"),
        ("path = \"k\"", "must start with a slash"),
        ("path = \"/k/{name}\"", "no placeholder but {id}"),
        ("path = \"/k/{id}\"", "so set \"id\""),
        ("path = \"/k\"\nid = \"..\"", "cannot be an id"),
    ] {
        api.declare(arguments);
        api.project.refuses(["validate"]).says(message);
    }
    let secret = format!("secrets.{:?} = {{ bearer = {{ file = \"token\" }} }}", api.server.url());
    api.project.write("wardian.toml", api.project.read("wardian.toml") + &secret);
    api.project
        .write("token", "hush")
        .write("main.tf", r#"data "rest_object" "a" { path = "/me" }"#);
    api.run(APPLY, r#"GET /me => 200 {"name":"me"}"#).exits(0).never_says("hush");
    assert_eq!(api.last_header("authorization").unwrap(), "Bearer hush");
    assert_eq!(api.stored("output"), json!({ "name": "me" }));
}

#[test]
fn a_secret_that_the_server_sends_back_is_not_shown() {
    let api = Scripted::new();
    api.declare("path = \"/users\"\nbody = { key = sensitive(\"swordfish\") }");
    let created = r#"POST /users {"key":"swordfish"} => 201 {"id":"1","key":"swordfish"}"#;
    api.run(APPLY, created).exits(0).never_says("swordfish");
    api.project.ok(["show"]).says("output").never_says("swordfish");
    let script = r#"GET /users/1 => 200 {"id":"1","key":"swordfish","seen":true}
                    DELETE /users/1 => 204"#;
    api.run(DESTROY, script).exits(0).never_says("swordfish");
}
