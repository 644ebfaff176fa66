//! Modules in repositories, archives and stock registries.

use std::sync::{Arc, Mutex};

use serde_json::json;
use wardian_package::Packer;

use crate::Project;
use crate::http_server::{HttpServer, Reply};

/// A module whose output `said` is this text.
pub fn saying(text: &str) -> String {
    format!("output \"said\" {{ value = \"{text}\" }}\n")
}

/// A call, with `more` arguments, and an output of the same name for what the module says.
pub fn calling(name: &str, source: &str, more: &str) -> String {
    format!(
        "module \"{name}\" {{\n  source = \"{source}\"\n  {more}\n}}\n\
         output \"{name}\" {{ value = module.{name}.said }}\n"
    )
}

pub fn tarball(path: &str, text: &str) -> Vec<u8> {
    Packer::pack_files(&[(path, text.as_bytes())]).unwrap().archive
}

impl Project {
    /// A git repository with a commit for each tag, in which the module says that tag.
    pub fn tagged(tags: &[&str]) -> Self {
        let repository = Self::new();
        repository.git(["init", "--initial-branch=main"]);
        for tag in tags {
            repository.write("main.tf", saying(tag)).commit(&[tag]);
        }
        repository
    }

    /// The source for this repository, and then `rest`.
    pub fn git_source(&self, rest: &str) -> String {
        format!("git::file://{}{rest}", self.dir().display())
    }

    /// As a fresh clone on another machine would be.
    pub fn forget_packages(&self) -> &Self {
        for dir in [self.path(".terraform"), self.home().join("store-v1")] {
            if dir.exists() {
                std::fs::remove_dir_all(dir).unwrap();
            }
        }
        self
    }
}

/// A web server whose answers can be changed while it runs. Any other path is a 404.
pub struct Site {
    pub server: HttpServer,
    pages: Arc<Mutex<Vec<(String, Page)>>>,
}

type Page = Box<dyn FnMut() -> Reply + Send>;

impl Site {
    pub fn start() -> Self {
        let pages = Arc::new(Mutex::new(Vec::<(String, Page)>::new()));
        let shared = pages.clone();
        let server = HttpServer::start(move |request| {
            let (path, mut pages) = (request.target.split('?').next(), shared.lock().unwrap());
            let page = pages.iter_mut().rfind(|(it, _)| Some(it.as_str()) == path);
            page.map_or_else(|| Reply::new(404), |(_, page)| page())
        });
        Self { server, pages }
    }

    pub fn host(&self) -> String {
        self.server.address().to_string()
    }

    /// Returns the page's URL.
    pub fn page(&self, path: &str, page: impl FnMut() -> Reply + Send + 'static) -> String {
        self.pages.lock().unwrap().push((path.to_owned(), Box::new(page)));
        format!("http://{}{path}", self.host())
    }

    pub fn file(&self, path: &str, bytes: impl Into<Vec<u8>>) -> String {
        let bytes = bytes.into();
        self.page(path, move || Reply::new(200).body(bytes.clone()))
    }

    /// Acts as a stock registry that has `NAMESPACE/NAME/SYSTEM` in these versions, at these
    /// locations. Returns the module's address.
    pub fn list(&self, name: &str, releases: &[(&str, &str)]) -> String {
        self.file("/.well-known/terraform.json", r#"{"modules.v1": "/v1/"}"#);
        let versions: Vec<_> = releases.iter().map(|(it, _)| json!({ "version": it })).collect();
        let list = json!({ "modules": [{ "versions": versions }] });
        self.file(&format!("/v1/{name}/versions"), list.to_string());
        for (version, location) in releases {
            let location = (*location).to_owned();
            let reply = move || Reply::new(204).header("X-Terraform-Get", &location);
            self.page(&format!("/v1/{name}/{version}/download"), reply);
        }
        format!("{}/{name}", self.host())
    }

    /// The `Authorization` header of each request for a path.
    pub fn logins_at(&self, path: &str) -> Vec<Option<String>> {
        let requests = self.server.requests().into_iter().filter(|it| it.target.starts_with(path));
        requests.map(|request| request.header("authorization").map(str::to_owned)).collect()
    }
}
