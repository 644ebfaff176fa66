//! TLS and proxies.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use wardian_tests::http_server::{Authority, ClientAuth};

use super::*;

const TRUST: &str = r#"tls."$URL".ca.file = "ca.pem""#;

#[test]
fn trust_comes_from_the_system_the_settings_or_the_guest() {
    let (mut caller, authority) = (Caller::new(), Authority::new());
    let server = HttpServer::start_tls(&authority, ClientAuth::None, hello);
    caller.project.write("ca.pem", authority.pem()).write("other.pem", Authority::new().pem());
    let url = server.url();

    caller.grant(&[&server], "");
    caller.create(&url, "method = \"POST\"").exits(1).says("NotSent");
    assert!(!caller.is_unresolved());
    caller.create(&url, "ca_pem = file(\"other.pem\")").exits(1).says("invalid peer certificate");
    caller.create(&url, "ca_pem = \"junk\"").exits(1).says("no PEM certificate");
    assert!(server.requests().is_empty());
    caller.create(&url, "ca_pem = file(\"ca.pem\")").exits(0).says("hello");
    caller.create(&url, "insecure = true").exits(0).says("hello");
    caller.grant(&[&server], TRUST).create(&url, "").exits(0).says("hello");

    if cfg!(target_os = "linux") {
        caller.variables.push(("SSL_CERT_FILE", "ca.pem".into()));
        caller.grant(&[&server], "").create(&url, "").exits(0).says("hello");
    }
}

#[test]
fn a_client_certificate_of_the_hosts_is_a_secret() {
    let (caller, authority) = (Caller::new(), Authority::new());
    let server = HttpServer::start_tls(&authority, ClientAuth::Required, hello);
    let (url, (certificate, key)) = (server.url(), authority.issue());
    caller.project.write("ca.pem", authority.pem()).write("cert", certificate).write("key", key);

    caller.grant(&[&server], TRUST).create(&url, "retries = 0").exits(1);
    let own = "client_cert_pem = file(\"cert\"), client_key_pem = file(\"key\")";
    caller.create(&url, own).exits(0).says("hello");

    let settings = r#"tls."$URL" = { ca.file = "ca.pem", client_cert.file = "cert", client_key.file = "key" }"#;
    caller.grant(&[&server], settings).create(&url, "").exits(0).says("hello");
    for weakening in ["insecure = true", "ca_pem = file(\"ca.pem\")"] {
        caller.create(&url, weakening).exits(1).says("only `tls` in wardian.toml");
    }
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn the_proxy_variables_apply_but_show_a_proxy_no_secret() {
    let (mut caller, server) = (Caller::new(), HttpServer::start(hello));
    let proxy =
        HttpServer::start(|request| Reply::new(200).body(format!("via {}", request.target)));
    let url = server.url();
    caller.variables.push(("HTTP_PROXY", format!("http://me:pw@{}", proxy.address())));
    caller.grant(&[&server], "").create(&url, "").exits(0).says(format!("via {url}/"));
    assert_eq!(proxy.requests()[0].header("proxy-authorization"), Some("Basic bWU6cHc="));

    caller.project.write("token", "a-long-token");
    caller.grant(&[&server], r#"secrets."$URL".bearer.file = "token""#);
    caller.create(&url, "").exits(0).says("hello");
    caller.variables.push(("NO_PROXY", "127.0.0.0/8".into()));
    caller.grant(&[&server], "").create(&url, "").exits(0).says("hello");
    assert_eq!(proxy.requests().len(), 1);
}

#[test]
fn https_goes_through_a_proxy_in_a_tunnel() {
    let (mut caller, authority) = (Caller::new(), Authority::new());
    let server = HttpServer::start_tls(&authority, ClientAuth::None, hello);
    let (proxy, address) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.address());
    caller.variables.push(("https_proxy", proxy.local_addr().unwrap().to_string()));
    let (report, heads) = std::sync::mpsc::channel();
    thread::spawn(move || {
        let (client, upstream) = (proxy.accept()?.0, TcpStream::connect(address)?);
        let lines = BufReader::new(&client).lines().map_while(Result::ok);
        report.send(lines.take_while(|line| !line.is_empty()).collect::<String>()).unwrap();
        (&client).write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &upstream, &mut &client));
            io::copy(&mut &client, &mut &upstream)
        })
    });
    caller.project.write("ca.pem", authority.pem()).write("token", "a-long-token");
    caller.grant(&[&server], &format!("{TRUST}\nsecrets.\"$URL\".bearer.file = \"token\""));
    caller.create(&server.url(), "").exits(0).says("hello");
    let head = heads.try_recv().unwrap();
    assert!(head.starts_with(&format!("CONNECT {address} ")) && !head.contains("token"), "{head}");
    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer a-long-token"));
}
