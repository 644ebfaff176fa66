use tempfile::TempDir;

use super::*;

const BASE: &str = "
current-context: a
contexts: [{name: a, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: 'https://one.test', certificate-authority-data: Q0E=}}]
";

/// Each text is a file in a directory of its own, beside a file `token`.
fn open(texts: &[&str], context: Option<&str>) -> (TempDir, Result<Endpoint, String>) {
    let dir = TempDir::new().unwrap();
    let mut paths = vec![dir.path().join("missing")];
    for (index, text) in texts.iter().enumerate() {
        let home = dir.path().join(index.to_string());
        fs::create_dir(&home).unwrap();
        fs::write(home.join("token"), format!("token-{index}\n")).unwrap();
        fs::write(home.join("config"), text).unwrap();
        paths.push(home.join("config"));
    }
    (dir, Files::read(&paths).and_then(|files| files.endpoint(context)))
}

fn user(body: &str) -> String {
    format!("users: [{{name: u, user: {{{body}}}}}]")
}

#[test]
fn the_first_file_wins_and_paths_are_relative_to_their_own_file() {
    let later = BASE.replace("one.test", "two.test") + &user("tokenFile: token");
    let (_dir, endpoint) =
        open(&["", &format!("\u{feff}{}", BASE.replace('\n', "\r\n")), &later], None);
    let endpoint = endpoint.unwrap();
    assert_eq!((&*endpoint.url, endpoint.ca_pem.unwrap()), ("https://one.test", b"CA".to_vec()));
    let credentials = endpoint.login.credentials(&mut |_| panic!("nothing to run")).unwrap();
    assert_eq!(credentials.authorization.unwrap(), "Bearer token-2");
    assert!(credentials.expires.is_some());
}

#[test]
fn a_helper_is_told_the_cluster_and_its_token_expires() {
    let exec = "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, args: [-n, 1], \
                provideClusterInfo: true}";
    let (dir, endpoint) = open(&[BASE, &user(exec)], None);
    let login = endpoint.unwrap().login;
    let mut run = |command: Command| {
        assert_eq!(Path::new(command.get_program()), dir.path().join("1/login"));
        assert_eq!(Vec::from_iter(command.get_args()), ["-n", "1"]);
        let (_, info) = command.get_envs().next().unwrap();
        assert!(info.unwrap().to_str().unwrap().contains("https://one.test"));
        Ok(br#"{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
            "status": {"token": "t", "expirationTimestamp": "1970-01-01T01:00:09+01:00"}}"#
            .to_vec())
    };
    let credentials = login.credentials(&mut run).unwrap();
    assert_eq!(credentials.authorization.unwrap(), "Bearer t");
    assert_eq!(credentials.expires.unwrap(), SystemTime::UNIX_EPOCH + Duration::from_secs(9));

    let error = login.credentials(&mut |_| Ok(b"hunter2".to_vec())).err().unwrap().to_string();
    assert!(error.contains("printed no ExecCredential") && !error.contains("hunter2"), "{error}");
}

#[test]
fn faults_are_named_without_quoting_credentials() {
    for (body, context, expected) in [
        ("token: hunter2", Some("b"), r#"no context "b"; it has ["a"]"#),
        ("token: hunter2, as: admin", None, r#"with "as" is not supported"#),
        ("client-key-data: hunter2!", None, "client-key-data is not base64"),
        ("client-key: token", None, "must come together"),
        ("token: 'hunter2", None, "invalid YAML on line"),
    ] {
        let error = open(&[BASE, &user(body)], context).1.err().unwrap();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
    assert!(open(&[], None).1.err().unwrap().contains("there is no kubeconfig at"));
}
