//! `wardian login` through the browser: the client's half of `login.v1`.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::Method;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use wardian_net::Url;
use wardian_package::Host;
use wardian_package::api::Identity;
use wardian_syntax::Diagnostic;

use super::{Registry, origin};
use crate::credentials::{Credential, login};
use crate::{Home, Result};

const CLIENT: &str = "wardian";
const PATIENCE: Duration = Duration::from_secs(600);
const REQUEST_BYTES: u64 = 64 << 10;

#[derive(Deserialize)]
struct Discovered {
    #[serde(rename = "login.v1")]
    login: Service,
}

#[derive(Deserialize)]
struct Service {
    authz: String,
    token: String,
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
}

/// Calls `show` with the page to open, waits for the consent, and saves the token.
pub fn login_in_browser(home: &Home, host: &Host, show: impl FnOnce(&Url)) -> Result<Identity> {
    let registry = Registry::new(Credential::anonymous(home, host))?;
    let ask = |request| registry.accept(registry.transmit(request)?);
    let document = format!("{}/.well-known/terraform.json", origin(host));
    let response = ask(registry.http.request(Method::GET, document))?;
    let base = response.url().clone();
    let Service { authz, token } = registry.document::<Discovered>(response)?.login;
    let own = |path: &str| {
        let url = base.join(path).ok().filter(|url| url.origin() == base.origin());
        url.ok_or_else(|| failure(format_args!("{host} sends logins to another host")))
    };
    let (mut page, token) = (own(&authz)?, own(&token)?);

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(failure)?;
    let redirect_uri = format!("http://{}/login", listener.local_addr().map_err(failure)?);
    let (state, verifier) = (random()?, random()?);
    page.query_pairs_mut().extend_pairs([
        ("client_id", CLIENT),
        ("response_type", "code"),
        ("redirect_uri", &redirect_uri),
        ("state", &state),
        ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
        ("code_challenge_method", "S256"),
    ]);
    show(&page);

    let grant = [
        ("grant_type", "authorization_code"),
        ("client_id", CLIENT),
        ("code", &wait_for_code(listener, state)?),
        ("code_verifier", &verifier),
        ("redirect_uri", &redirect_uri),
    ];
    let response = ask(registry.http.request(Method::POST, token.into()).form(&grant))?;
    login(home, host, &registry.document::<Granted>(response)?.access_token)
}

fn wait_for_code(listener: TcpListener, state: String) -> Result<String> {
    let (sender, answers) = mpsc::channel();
    // A thread for each connection, since a browser opens some that it never uses.
    thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            let (sender, state) = (sender.clone(), state.clone());
            thread::spawn(move || {
                if let Ok(Some(mut query)) = receive(&stream, &state) {
                    let _ = sender.send(query.remove("code"));
                }
            });
        }
    });
    let answer = answers.recv_timeout(PATIENCE).map_err(|_| failure("No answer came in time"))?;
    answer.ok_or_else(|| failure("It was denied in the browser"))
}

/// Answers one request. Returns its query, if it is the return from this login.
fn receive(mut stream: &TcpStream, state: &str) -> io::Result<Option<HashMap<String, String>>> {
    let lines = BufReader::new(stream.take(REQUEST_BYTES)).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let target = head.first().and_then(|line| line.split(' ').nth(1));
    let url = target.and_then(|target| Url::parse(&format!("http://localhost{target}")).ok());
    let query = url.map(|url| HashMap::<_, _>::from_iter(url.query_pairs().into_owned()));
    let query = query.filter(|query| query.get("state").is_some_and(|given| given == state));
    let (status, text) = match query {
        Some(_) => {
            ("200 OK", "Wardian has your answer. Close this tab and go back to the terminal.")
        }
        None => ("400 Bad Request", "This is not the login that Wardian is waiting for."),
    };
    let headers = format!("Content-Type: text/plain\r\nContent-Length: {}", text.len());
    write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\nConnection: close\r\n\r\n{text}")?;
    Ok(query)
}

fn random() -> Result<String> {
    let bytes = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new());
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes.map_err(|_| failure("No random numbers"))?.expose()))
}

fn failure(cause: impl std::fmt::Display) -> Diagnostic {
    let detail = format!("{cause}. Try again, or pass a token with --token-stdin.");
    Diagnostic::error("The login did not finish", detail)
}
