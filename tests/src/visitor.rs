//! Plays a browser over HTTP: it keeps cookies, follows redirects and fills in forms.

use std::collections::BTreeMap;

use regex::Regex;
use url::Url;
use wardian_net::header::HeaderMap;
use wardian_net::{Http, Method};

use crate::Replica;

#[derive(Default)]
pub struct Visitor {
    http: Http,
    /// By the server's `HOST:PORT`, and then by name.
    pub cookies: BTreeMap<String, BTreeMap<String, String>>,
    /// The hosts that take turns to answer for [`Self::SITE`].
    replicas: Vec<String>,
}

#[derive(Debug)]
pub struct Seen {
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Visitor {
    /// The `--public-url` of replicas behind a load balancer. It is never dialled.
    pub const SITE: &str = "https://registry.test";

    /// Sends each request for [`Self::SITE`] to another replica than the one before.
    pub fn balanced(replicas: &[Replica]) -> Self {
        Self { replicas: replicas.iter().map(|it| it.host.clone()).collect(), ..Self::default() }
    }

    pub fn trusting(pem: &str) -> Self {
        let root = reqwest::Certificate::from_pem(pem.as_bytes()).unwrap();
        let http = Http::adjusted(move |client| client.tls_certs_only([root.clone()]));
        Self { http, ..Self::default() }
    }

    /// One request, which is a POST if it has a form. A path alone is on [`Self::SITE`].
    pub fn send(
        &mut self,
        url: &str,
        headers: &[(&str, &str)],
        form: Option<&[(&str, &str)]>,
    ) -> Seen {
        let url = Url::parse(Self::SITE).unwrap().join(url).unwrap();
        let mut dialled = url.clone();
        if let Some(path) = url.as_str().strip_prefix(Self::SITE) {
            self.replicas.rotate_left(1);
            dialled = format!("http://{}{path}", self.replicas[0]).parse().unwrap();
        }
        assert!(wardian_net::is_loopback(&dialled), "a test was sent to {url}");
        let method = if form.is_some() { Method::POST } else { Method::GET };
        let mut request = self.http.request(method, &dialled).unwrap();
        let jar = self.cookies.entry(url.authority().to_owned()).or_default();
        let cookies = Vec::from_iter(jar.iter().map(|(name, value)| format!("{name}={value}")));
        for (name, value) in headers.iter().chain(&[("cookie", &*cookies.join("; "))]) {
            request = request.header(*name, *value);
        }
        let response = form.iter().fold(request, |it, form| it.form(form)).send().unwrap();
        for line in response.headers().get_all("set-cookie") {
            let pair = line.to_str().unwrap().split(';').next().unwrap();
            match pair.split_once('=').unwrap() {
                (name, "") => jar.remove(name),
                (name, value) => jar.insert(name.into(), value.into()),
            };
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Seen { url, status, headers, text: response.text().unwrap() }
    }

    pub fn open(&mut self, url: &str) -> Seen {
        let seen = self.send(url, &[], None);
        self.follow(seen)
    }

    pub fn follow(&mut self, seen: Seen) -> Seen {
        match seen.location() {
            Some(next) => self.open(next.as_str()),
            None => seen,
        }
    }

    /// Sends the first form that contains `mark`, with its hidden fields and these.
    #[track_caller]
    pub fn post(&mut self, page: &Seen, mark: &str, fields: &[(&str, &str)]) -> Seen {
        let (action, hidden) = page.form(mark);
        let hidden = hidden.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let all = Vec::from_iter(hidden.chain(fields.iter().copied()));
        self.send(
            action.as_str(),
            &[("origin", &page.url.origin().ascii_serialization())],
            Some(&all),
        )
    }

    /// The same, and then follows where it leads.
    #[track_caller]
    pub fn submit(&mut self, page: &Seen, mark: &str, fields: &[(&str, &str)]) -> Seen {
        let seen = self.post(page, mark, fields);
        self.follow(seen)
    }
}

impl Seen {
    #[track_caller]
    pub fn shows(self, status: u16, text: &str) -> Self {
        assert!(self.status == status && self.text.contains(text), "no {status} {text}: {self:#?}");
        self
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn location(&self) -> Option<Url> {
        (300..400).contains(&self.status).then(|| self.url.join(self.header("location")).unwrap())
    }

    /// The pattern's first group.
    #[track_caller]
    pub fn find(&self, pattern: &str) -> String {
        let found = Regex::new(pattern).unwrap().captures(&self.text);
        unescape(&found.unwrap_or_else(|| panic!("no {pattern} in {self:#?}"))[1])
    }

    /// The action and the hidden fields of the first form that contains `mark`.
    #[track_caller]
    pub fn form(&self, mark: &str) -> (Url, Vec<(String, String)>) {
        let forms = Regex::new(r#"(?s)<form[^>]* action="([^"]*)".*?</form>"#).unwrap();
        let form = forms.captures_iter(&self.text).find(|form| form[0].contains(mark));
        let form = form.unwrap_or_else(|| panic!("no form has {mark} in {self:#?}"));
        let hidden = Regex::new(r#"type="hidden" name="([^"]*)" value="([^"]*)""#).unwrap();
        let hidden = hidden.captures_iter(&form[0]).map(|it| (it[1].to_owned(), unescape(&it[2])));
        (self.url.join(&unescape(&form[1])).unwrap(), hidden.collect())
    }
}

fn unescape(text: &str) -> String {
    text.replace("&amp;", "&")
}
