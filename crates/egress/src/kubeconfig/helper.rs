//! Credential helpers, which print an `ExecCredential`.

use std::path::PathBuf;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};

use super::{Entry, bearer};
use crate::endpoint::{Credentials, Error, Identity, Login};

const VERSIONS: [&str; 2] =
    ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];

pub(super) struct Helper {
    program: PathBuf,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
    api_version: String,
}

impl Helper {
    pub(super) fn new(exec: Entry<'_>, cluster: Entry<'_>) -> Result<Self, String> {
        let api_version = exec.require("apiVersion")?;
        if !VERSIONS.contains(&api_version.as_str()) {
            return Err(exec.fault(&format!("the helper's apiVersion must be one of {VERSIONS:?}")));
        }
        if exec.text("interactiveMode").is_some_and(|mode| mode == "Always") {
            let problem = "the helper needs a terminal, and gets none; log in beforehand, and set \
                           interactiveMode to IfAvailable";
            return Err(exec.fault(problem));
        }
        let mut spec = json!({ "interactive": false });
        if exec.is_true("provideClusterInfo") {
            spec["cluster"] = cluster_info(cluster)?;
        }
        let info = json!({ "apiVersion": api_version, "kind": "ExecCredential", "spec": spec });
        let variable =
            |it: Entry<'_>| Ok((it.require("name")?, it.text("value").unwrap_or_default()));
        let mut variables: Vec<_> =
            exec.list("env").map(variable).collect::<Result<_, String>>()?;
        variables.push(("KUBERNETES_EXEC_INFO".into(), info.to_string()));

        // A bare name is looked up on the PATH.
        let name = exec.require("command")?;
        let beside = exec.path("command").filter(|_| name.contains(std::path::is_separator));
        let arguments = exec.list("args").map(Entry::to_text).collect::<Option<_>>();
        let arguments = arguments.ok_or_else(|| exec.fault("the helper's args must be strings"))?;
        Ok(Self { program: beside.unwrap_or(name.into()), arguments, variables, api_version })
    }

    /// The error continues "The helper".
    fn parse(&self, output: &[u8]) -> Result<Credentials, String> {
        let answer: Json = serde_json::from_slice(output).unwrap_or_default();
        if answer["kind"] != "ExecCredential" || answer["apiVersion"] != *self.api_version {
            return Err(format!("printed no ExecCredential of {}", self.api_version));
        }
        let field = |name: &str| answer["status"][name].as_str().filter(|text| !text.is_empty());
        let identity = (field("clientCertificateData").zip(field("clientKeyData")))
            .map(|(cert, key)| Identity { cert_pem: cert.into(), key_pem: key.into() });
        let authorization = field("token").map(bearer);
        if authorization.is_none() && identity.is_none() {
            return Err("gave neither a token nor a certificate with its key".into());
        }
        let expires = field("expirationTimestamp").map(str::parse::<jiff::Timestamp>).transpose();
        let expires = expires.map_err(|_| "gave an expirationTimestamp that is not RFC 3339")?;
        let expires = expires.map(|at| {
            std::time::UNIX_EPOCH + std::time::Duration::from_secs(at.as_second().max(0) as u64)
        });
        Ok(Credentials { authorization, identity, expires })
    }
}

fn cluster_info(cluster: Entry<'_>) -> Result<Json, String> {
    let authority = cluster.pem("certificate-authority")?.map(|pem| BASE64_STANDARD.encode(pem));
    let is_for_helper = |it: &Entry<'_>| {
        it.text("name").is_some_and(|it| it == "client.authentication.k8s.io/exec")
    };
    let config = cluster.list("extensions").find(is_for_helper).and_then(|it| it.get("extension"));
    Ok(json!({
        "server": cluster.text("server"),
        "tls-server-name": cluster.text("tls-server-name"),
        "insecure-skip-tls-verify": cluster.is_true("insecure-skip-tls-verify"),
        "certificate-authority-data": authority,
        "proxy-url": cluster.text("proxy-url"),
        "config": config.map(|it| to_json(it.value)),
    }))
}

fn to_json(value: &wardian_value::Value) -> Json {
    if let Some(fields) = value.fields() {
        return fields.iter().map(|(key, value)| (key.to_string(), to_json(value))).collect();
    }
    (value.elements().map(|items| items.iter().map(to_json).collect()))
        .or_else(|| value.as_str().map(Json::from))
        .or_else(|| value.as_bool().map(Json::from))
        .or_else(|| value.as_number()?.to_string().parse().ok())
        .unwrap_or_default()
}

impl Login for Helper {
    fn credentials(
        &self,
        run: &mut dyn FnMut(Command) -> Result<Vec<u8>, Error>,
    ) -> Result<Credentials, Error> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(self.variables.iter().cloned());
        self.parse(&run(command)?).map_err(|why| {
            Error::unsent(format!("the credential helper {} {why}", self.program.display()))
        })
    }
}
