use super::*;

fn parse(text: &str) -> Result<HttpSettings, String> {
    let settings: HttpSettings = toml::from_str(text).map_err(|it| it.message().to_owned())?;
    settings.fault().map_or(Ok(settings), Err)
}

#[test]
fn an_origin_has_one_spelling() {
    let origin = |text: &str| WebOrigin::try_from(text.to_owned()).map(|it| it.0).ok();
    assert_eq!(origin("HTTPS://Api.Example.com:443/").unwrap(), "https://api.example.com");
    assert_eq!(origin("http://[0::1]:81").unwrap(), "http://[::1]:81");
    for bad in ["a.com", "https://*.a.com", "https://a.com/v1", "https://u@a.com", "ftp://a"] {
        assert_eq!(origin(bad), None, "{bad}");
    }
}

#[test]
fn bad_settings_are_named_and_no_secret_is_quoted() {
    let oauth = r#"secrets."https://a".oauth = { token_url = "http://b/t", client_id = "i", client_secret.env = "S" }"#;
    for (text, expected) in [
        (r#"secrets."http://a.com".bearer.env = "T""#, "in the clear"),
        (r#"secrets."http://127.0.0.1.a.com".bearer.env = "T""#, "in the clear"),
        (r#"secrets."https://a".bearer = "hunter2""#, "expected { env"),
        (r#"secrets.api.bearer.env = "T""#, "bound to an origin"),
        (r#"secrets."https://a".kubeconfig = {}"#, "plain name"),
        (oauth, "https URL"),
        (r#"tls."https://a".client_key.file = "k""#, "both"),
        (r#"rates."https://a".per_second = 0"#, "per_second"),
        (r#"plan_requests = [{ method = "post", path = "/" }]"#, "capitals"),
        (r#"plan_requests = [{ method = "POST", path = "/**/a" }]"#, "only as the last"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{text}: {error}");
    }
    parse(r#"secrets."http://[::1]:8".basic = { user = "me", password.env = "P" }"#).unwrap();
}

#[test]
fn a_ceiling_must_have_the_same_binding() {
    let bound = |name| parse(&format!("secrets.'https://a'.bearer.env = '{name}'")).unwrap();
    assert_eq!(bound("A").exceeds(&bound("A")), None);
    assert_eq!(bound("B").exceeds(&bound("A")).unwrap(), "the secret for https://a");
}

#[test]
fn an_exception_covers_nothing_that_a_server_could_read_differently() {
    let text = r#"plan_requests = [{ method = "PUT", path = "/v1/*/x/**", query.dry = "1" }]"#;
    let rule = parse(text).unwrap().plan_requests.remove(0);
    let covers = |path, query: &str| {
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let pairs: Vec<_> = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        rule.covers("PUT", "https://a", path, &pairs)
    };
    assert!(covers("/v1/a/x", "dry=1") && covers("/v1/a%3Ab/x/y/z", "other=2&dry=1"));
    for path in ["/v1//x", "/v1/a/y", "/v1/a%2Fb/x", "/v1/a/x/%2E%2e/y", "/v1/a/x/..;/y", "/v1/a"] {
        assert!(!covers(path, "dry=1"), "{path}");
    }
    for query in ["", "dry=0", "dry=1&dry=0", "dry=1&DRY=0", "dry=1&dry[]=0", "dry=1&a=b;dry=0"] {
        assert!(!covers("/v1/a/x", query), "{query}");
    }
}
