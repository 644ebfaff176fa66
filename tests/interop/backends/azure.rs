//! The `azurerm` backend on Azurite.

use serde_json::json;
use wardian_tests::Azurite;
use wardian_tests::http_server::{ClientAuth, HttpServer, Reply};

use super::team::{APPLY, Client, Team};

#[test]
fn azurerm_is_shared_with_tofu() {
    let azurite = Azurite::start("states");
    // tofu builds the address from a suffix. This one makes a user name of the part before it.
    let suffix = azurite.endpoint().replace("https://", "test@");
    let metadata = HttpServer::start_tls(&azurite.authority, ClientAuth::None, move |request| {
        let own = format!("https://{}", request.header("host").unwrap());
        let answer = json!({
            "authentication": {"loginEndpoint": own, "audiences": [own]},
            "resourceManager": own, "suffixes": {"storage": suffix},
            "access_token": "token", "expires_in": 3600, "token_type": "Bearer",
            "keys": [{"value": Azurite::KEY}],
        });
        Reply::new(200).body(answer.to_string())
    });
    let settings = format!(
        "storage_account_name = {:?}\ncontainer_name = \"states\"\nkey = \"app.tfstate\"\n\
         snapshot = true\nuse_cli = false\nmetadata_host = \"{}\"",
        Azurite::ACCOUNT,
        metadata.address()
    );
    let environment = vec![
        ("SSL_CERT_FILE", azurite.authority_file()),
        ("WARDIAN_AZURE_BLOB_ENDPOINT", azurite.endpoint()),
    ];
    let anonymous = Team { kind: "azurerm", settings, environment };
    let team = anonymous.with(&format!("access_key = {:?}", Azurite::KEY));
    let members = team.takes_turns_and_blocks();
    team.shares_workspaces(&members);
    team.forces_locks(&members);
    assert!(members[0].ok("state history").stdout.lines().count() >= 3);

    let principal = "client_id = \"c\"\nclient_secret = \"s\"\ntenant_id = \"t\"\nsubscription_id = \"u\"\nresource_group_name = \"g\"";
    anonymous.with(principal).member(Client::Wardian).ok(APPLY).says("No changes");
    assert!(
        metadata.requests().iter().any(|it| it.target.contains("/listKeys")
            && it.header("authorization") == Some("Bearer token"))
    );
    anonymous.with("access_key = \"d3Jvbmc=\"").member(Client::Wardian).fails("output").says("403");
}
