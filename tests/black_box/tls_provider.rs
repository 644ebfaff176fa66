//! The built-in `tls` provider, where the recorded scenarios do not reach.

use serde_json::json;
use wardian_tests::http_server::{Authority, ClientAuth, HttpServer, Reply};
use wardian_tests::{Project, Run, repository};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];

/// An authority for each kind of key, and a certificate that each has signed.
fn chains() -> Project {
    Project::with_main(
        std::fs::read(repository().join("tests/fixtures/certificates/main.tf")).unwrap(),
    )
}

fn self_signed(arguments: &str) -> Project {
    Project::with_main(format!(
        r#"
resource "tls_private_key" "key" {{ algorithm = "ED25519" }}
resource "tls_self_signed_cert" "cert" {{
  private_key_pem       = tls_private_key.key.private_key_pem
  validity_period_hours = 10
  allowed_uses          = []
  {arguments}
}}"#
    ))
}

#[test]
fn every_kind_of_key_signs_and_is_read_back() {
    let project = chains();
    project.ok(APPLY);
    project.ok(["plan", "-detailed-exitcode"]);
    assert_eq!(project.ok(["output", "-json", "keys_agree"]).json(), true);
    let issued = project.ok(["output", "-json", "issued"]).json();
    for (key, signature) in [
        ("RSA", "SHA256-RSA"),
        ("P224", "ECDSA-SHA256"),
        ("P256", "ECDSA-SHA256"),
        ("P384", "ECDSA-SHA384"),
        ("P521", "ECDSA-SHA512"),
        ("ED25519", "Ed25519"),
    ] {
        let expected = json!({
            "signature_algorithm": signature,
            "issuer": format!("CN={key},O=Caf\u{e9}\\, Ltd,1.2.840.113549.1.9.1=#0c0c636140612e6578616d706c65"),
            "subject": "CN=shop.example,STREET=b+STREET=z z",
            "is_ca": false,
        });
        assert_eq!(issued[key], expected);
    }
}

#[test]
fn an_authority_must_have_its_own_key() {
    let project = chains();
    let own = "ca_private_key_pem    = each.value.private_key_pem";
    project.edit(
        "main.tf",
        own,
        r#"ca_private_key_pem = tls_private_key.key["P256"].private_key_pem"#,
    );
    project.fails(APPLY).says("the key that ca_cert_pem was issued for").never_says("PRIVATE KEY");
}

#[test]
fn early_renewal_changes_in_place_until_it_is_due() {
    let project = self_signed("early_renewal_hours = 1");
    project.ok(APPLY);
    project.edit("main.tf", "renewal_hours = 1", "renewal_hours = 2");
    project.ok(APPLY).says("0 added, 1 changed, 0 destroyed");
    project.edit("main.tf", "renewal_hours = 2", "renewal_hours = 11");
    project.ok(APPLY).says("1 added, 0 changed, 1 destroyed");
}

#[test]
fn bad_certificates_are_refused() {
    for (arguments, message) in [
        ("is_ca_certificate = true", "needs a name"),
        ("max_path_length = 1", "Only an authority"),
        ("set_authority_key_id = true", "set_subject_key_id"),
        (r#"ip_addresses = ["1.2.3"]"#, "not an IPv4 or IPv6 address"),
        (r#"dns_names = ["café.example"]"#, "xn--"),
        ("subject {}\nsubject {}", "one block"),
    ] {
        self_signed(arguments).fails(APPLY).says(message);
    }
}

#[test]
fn a_site_shows_its_certificate_without_being_sent_a_request() {
    let authority = Authority::new();
    let server = HttpServer::start_tls(&authority, ClientAuth::None, |_| Reply::new(200));
    let project = Project::with_main(format!(
        r#"data "tls_certificate" "site" {{
             url          = "{}"
             verify_chain = true
           }}
           output "issuer" {{ value = data.tls_certificate.site.certificates[0].issuer }}"#,
        server.url()
    ));
    project.refuses(["plan"]).says("Cannot get the certificates of https://127.0.0.1");

    project.write("ca.pem", authority.pem());
    let trusting = Run::of(project.command(["plan"]).env("SSL_CERT_FILE", project.path("ca.pem")));
    trusting.exits(0).says("CN=Test authority");

    project.edit("main.tf", "true", "false").edit("main.tf", "https://", "tls://");
    project.ok(["plan"]).says("CN=Test authority");
    assert!(server.requests().is_empty());

    project.write("../ceiling.toml", "");
    let confined =
        Run::of(project.command(["plan"]).env("WARDIAN_CEILING", project.path("../ceiling.toml")));
    confined.exits(1).says("may not connect to https://127.0.0.1");
}

#[test]
fn an_ephemeral_key_stays_out_of_the_state() {
    let project = Project::with_main(
        r#"
ephemeral "tls_private_key" "key" { algorithm = "ED25519" }
ephemeral "tls_public_key" "key" { private_key_openssh = ephemeral.tls_private_key.key.private_key_openssh }
resource "terraform_data" "use" {
  provisioner "local-exec" {
    command     = "printf %s \"$KEY\" > key.pub"
    environment = { KEY = ephemeral.tls_public_key.key.public_key_openssh }
  }
}"#,
    );
    project.ok(APPLY);
    assert!(project.read("key.pub").starts_with("ssh-ed25519 "));
    assert!(!project.read("terraform.tfstate").contains("tls_"));
}

#[test]
fn a_key_of_the_first_schema_gains_its_pkcs8_form() {
    let project = Project::with_main(r#"resource "tls_private_key" "key" { algorithm = "ECDSA" }"#);
    project.ok(APPLY);
    let mut state = project.state();
    let instance = &mut state["resources"][0]["instances"][0];
    instance["schema_version"] = json!(0);
    let pkcs8 = instance["attributes"].as_object_mut().unwrap().remove("private_key_pem_pkcs8");
    project.write("terraform.tfstate", state.to_string());
    project.ok(["apply", "-auto-approve", "-refresh-only"]);
    let upgraded = &project.state()["resources"][0]["instances"][0];
    assert_eq!(upgraded["attributes"].get("private_key_pem_pkcs8"), pkcs8.as_ref());
}
