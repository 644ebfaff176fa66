use serde_json::json;

use super::{APPLY, Scripted};

fn declare(api: &Scripted, arguments: &str) {
    api.project
        .write("main.tf", format!("data \"rest_list\" \"a\" {{\npath = \"/k\"\n{arguments}\n}}"));
}

#[test]
fn each_style_of_paging_reads_every_item() {
    let api = Scripted::new();
    for (arguments, script) in [
        (
            r#"query = { q = "a&b" }"#,
            r#"GET /k?q=a%26b => 200 [1,2] | link: </k?last>; rel=last, <?at=2,3>; rel="next other"
               GET /k?at=2,3 => 200 [{"a":3}] | link: </k>; rel="prev""#,
        ),
        (
            "envelope = \"v\"\npaging {\nstyle = \"link\"\nnext_field = \"next\"\n}",
            r#"GET /k => 200 {"v":[1,2],"next":"/more"}
               GET /more => 200 {"v":[{"a":3}],"next":null}"#,
        ),
        (
            "envelope = \"v\"\npaging {\nstyle = \"cursor\"\nnext_field = \"m.next\"\n}",
            r#"GET /k => 200 {"v":[1,2],"m":{"next":"a+="}}
               GET /k?cursor=a%2B%3D => 200 {"v":[],"m":{"next":5}}
               GET /k?cursor=5 => 200 {"v":[{"a":3}],"m":{"next":""}}"#,
        ),
        (
            "paging {\nstyle = \"page\"\nfirst = 0\n}",
            r#"GET /k?page=0 => 200 [1,2]
               GET /k?page=1 => 200 [{"a":3}]
               GET /k?page=2 => 404"#,
        ),
        (
            "query = { limit = 9 }\npaging {\nstyle = \"offset\"\nparameter = \"skip\"\n}",
            r#"GET /k?limit=9&skip=0 => 200 [1,2]
               GET /k?limit=9&skip=2 => 200 [{"a":3}]
               GET /k?limit=9&skip=3 => 200 []"#,
        ),
    ] {
        declare(&api, arguments);
        api.run(APPLY, script).exits(0);
        assert_eq!(api.stored("items"), json!([1, 2, { "a": 3 }]), "{arguments}");
    }
}

#[test]
fn a_list_is_whole_or_an_error() {
    let api = Scripted::new();
    declare(&api, "max_pages = 2\npaging { style = \"page\" }");
    for (second, message) in [
        ("200 [1]", "the same page again"),
        ("200 [2]", "more than 2 pages"),
        ("200 {}", "Set \"envelope\""),
        ("403", "answered 403"),
    ] {
        let script = format!("GET /k?page=1 => 200 [1]\nGET /k?page=2 => {second}");
        api.run(APPLY, &script).exits(1).says(message);
    }
    declare(&api, "paging { style = \"cursor\" }");
    api.project.refuses(["validate"]).says("next_field");

    declare(&api, "envelope = \"v\"\npaging {\nstyle = \"link\"\nnext_field = \"next\"\n}");
    let page = |next| format!(r#"GET /k => 200 {{"v":[1],"next":{next}}}"#);
    for next in [r#"{"href":"/more"}"#, r#"["/more"]"#, "true"] {
        api.run(APPLY, &page(next)).exits(1).says("is no cursor or URL");
    }
    for end in ["{}", "false"] {
        api.run(APPLY, &page(end)).exits(0);
    }
}
