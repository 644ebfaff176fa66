//! The `gcs` backend, on a mock of the published JSON API that tofu runs against too.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use serde_json::{Value as Json, json};
use url::Url;
use wardian_tests::http_server::{HttpServer, Reply, Request};

use super::team::{Client, Team};

#[derive(Default)]
struct Bucket {
    /// Each object's resource and contents.
    objects: BTreeMap<String, (Json, String)>,
    generation: u64,
}

impl Bucket {
    fn answer(&mut self, request: &Request) -> Reply {
        let error = |code, message| {
            Reply::new(code).body(json!({"error": {"code": code, "message": message}}).to_string())
        };
        let url = Url::parse(&format!("http://127.0.0.1{}", request.target)).unwrap();
        let query: HashMap<_, _> = url.query_pairs().into_owned().collect();
        let path = url.path().replace("%2F", "/");
        if request.header("authorization") != Some("Bearer good") {
            return error(403, "Denied");
        }
        if path == "/storage/v1/b/states/o" {
            let is_listed = |name: &str| {
                name.strip_prefix(&query["prefix"]).is_some_and(|rest| !rest.contains('/'))
            };
            let items =
                self.objects.iter().filter(|(name, _)| is_listed(name)).map(|(_, it)| &it.0);
            return Reply::new(200).body(json!({"items": items.collect::<Vec<_>>()}).to_string());
        }
        // tofu downloads through the XML API's path.
        let download = path.strip_prefix("/states/");
        let upload = (path == "/upload/storage/v1/b/states/o").then(|| query["name"].as_str());
        let Some(name) = path.strip_prefix("/storage/v1/b/states/o/").or(download).or(upload)
        else {
            return error(404, "The specified bucket does not exist.");
        };
        let generation = self
            .objects
            .get(name)
            .map_or("0", |it| it.0["generation"].as_str().unwrap())
            .to_owned();
        if generation == "0" && upload.is_none() {
            return error(404, "No such object");
        }
        if query.get("ifGenerationMatch").is_some_and(|wanted| *wanted != generation) {
            return error(412, "Precondition Failed");
        }
        match request.method.as_str() {
            "POST" => self.store(name, request),
            "PATCH" => {
                let change: Json = serde_json::from_slice(&request.body).unwrap();
                self.objects.get_mut(name).unwrap().0["metadata"] = change["metadata"].clone();
            }
            "DELETE" => return self.objects.remove(name).map(|_| Reply::new(204)).unwrap(),
            _ if download.is_some() || query.get("alt").is_some_and(|alt| alt == "media") => {
                return Reply::new(200)
                    .header("x-goog-generation", generation)
                    .body(&*self.objects[name].1);
            }
            _ => {}
        }
        Reply::new(200).body(self.objects[name].0.to_string())
    }

    fn store(&mut self, name: &str, request: &Request) {
        let mut text = request.text();
        if let Some((_, boundary)) = request.header("content-type").unwrap().split_once("boundary=")
        {
            let part = text.split(&format!("\r\n--{boundary}")).nth(1).unwrap();
            text = part.split_once("\r\n\r\n").unwrap().1.to_owned();
        }
        self.generation += 1;
        let resource = json!({"name": name, "generation": self.generation.to_string(), "size": text.len().to_string()});
        self.objects.insert(name.into(), (resource, text));
    }
}

#[test]
fn gcs_is_shared_with_tofu() {
    let bucket = Mutex::new(Bucket::default());
    let server = HttpServer::start(move |request| bucket.lock().unwrap().answer(request));
    let settings = format!(
        "bucket = \"states\"\nprefix = \"team/app\"\naccess_token = \"good\"\nstorage_custom_endpoint = \"{}/storage/v1/\"",
        server.url()
    );
    // Should a library look for a metadata server, it finds the mock.
    let team = Team {
        kind: "gcs",
        settings,
        environment: vec![("GCE_METADATA_HOST", server.address().to_string())],
    };
    let members = team.takes_turns_and_blocks();
    team.shares_workspaces(&members);
    team.forces_locks(&members);
    for (from, to, status) in
        [("\"good\"", "\"bad\"", "403"), ("\"states\"", "\"other\"", "bucket does not exist")]
    {
        let stranger = team.member(Client::Wardian);
        stranger.project.edit("backend.tf", from, to);
        stranger.fails("output").says(status);
    }
}
