use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::{io, thread};

use wardian_tests::http_server::{HttpServer, Reply};

use super::{DENIED, Probe, advice};

#[test]
fn a_loopback_port_is_out_of_reach_until_it_is_granted() {
    let probe = Probe::new();
    let [wanted, other] = [(); 2].map(|()| HttpServer::start(|_| Reply::new(200).body("hello")));
    let [get_wanted, get_other] = [&wanted, &other].map(|it| format!("get {}", it.address()));
    let grant = format!("--host {}", wanted.url());
    probe.finds(&[(&get_wanted, DENIED)]).says(advice(&grant));
    assert_eq!(wanted.connections(), 0);

    let port = other.address().port();
    probe.grant(&grant).finds(&[
        (&get_wanted, "yes hello"),
        (&get_other, DENIED),
        (&format!("get localhost:{port}"), DENIED),
        (&format!("get [::ffff:127.0.0.1]:{port}"), DENIED),
        (&format!("kernel fast-open {port}"), DENIED),
    ]);
    assert_eq!(other.connections(), 0);
    let line = format!(r#""host":"127.0.0.1","port":{port},"allowed":false"#);
    assert!(probe.project.read("../audit").contains(&line));
}

#[test]
fn a_granted_name_goes_through_the_proxy_and_no_other_is_even_looked_up() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut probe = Probe::new();
    probe.set("HTTPS_PROXY", format!("http://me:pw@{}", proxy.local_addr().unwrap()));
    // It answers the tunnelled request with the request for the tunnel.
    let proxy = thread::spawn(move || {
        let stream = proxy.accept().unwrap().0;
        let mut lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let mut head = || Vec::from_iter(lines.by_ref().take_while(|it| !it.is_empty())).join("|");
        let asked = head();
        write!(&stream, "HTTP/1.1 200 OK\r\n\r\n").unwrap();
        head();
        write!(&stream, "HTTP/1.1 200 OK\r\n\r\n{asked}").unwrap();
    });
    let tunnel = "yes CONNECT a.api.test:443 HTTP/1.1|Host: a.api.test:443|\
                  Proxy-Authorization: Basic bWU6cHc=";
    (probe.grant("--host https://*.api.test"))
        .finds(&[
            ("get a.api.test:443", tunnel),
            ("get a.api.test:8443", DENIED),
            ("get other.test:443", "no failed to lookup"),
            ("variable HTTPS_PROXY", "no"),
        ])
        .says(advice("--host https://a.api.test:8443"))
        .says(advice("--host https://other.test"));
    proxy.join().unwrap();
}

#[test]
fn no_other_kind_of_socket_leads_out() {
    let probe = Probe::new();
    let (agent_path, log_path) = (probe.outside("agent"), probe.outside("log"));
    let agent = UnixListener::bind(&agent_path).unwrap();
    let log = UnixDatagram::bind(&log_path).unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let dial_agent = format!("unix {}", agent_path.display());
    probe.grant("--host http://127.0.0.1:* --write ..").finds(&[
        (&dial_agent, DENIED),
        (&format!("unix-datagram {}", log_path.display()), DENIED),
        (&format!("udp {}", udp.local_addr().unwrap()), DENIED),
        ("listen", DENIED),
        ("unix-listen out/socket", DENIED),
        ("unix-listen $TMPDIR/socket", "yes"),
        ("kernel raw-socket", DENIED),
        ("kernel netlink", DENIED),
    ]);
    agent
        .set_nonblocking(true)
        .and(log.set_nonblocking(true))
        .and(udp.set_nonblocking(true))
        .unwrap();
    let arrivals: [io::Result<()>; 3] =
        [agent.accept().map(drop), log.recv(&mut [0]).map(drop), udp.recv(&mut [0]).map(drop)];
    assert!(arrivals.into_iter().all(|it| it.unwrap_err().kind() == ErrorKind::WouldBlock));

    probe.grant(&format!("--write {}", agent_path.display())).finds(&[(&dial_agent, "yes")]);
}
