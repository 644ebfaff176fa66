//! When an object is ready, and waiting for that.

use std::time::Duration;

use serde_json::Value as Json;
use wardian_sdk::validators::require;
use wardian_sdk::{Problem, Result, Schema, clock};

use crate::manifest::{DEFINITION, Manifest, NAMESPACE, items, text};

pub enum Progress<T = ()> {
    Done(T),
    /// With what is still missing.
    Waiting(String),
}

/// The time that one create, update or delete has.
pub struct Deadline {
    end: Duration,
    seconds: u32,
}

impl Deadline {
    pub fn after(seconds: u32) -> Self {
        Self { end: clock::now() + Duration::from_secs(seconds.into()), seconds }
    }

    pub fn poll<T>(&self, check: impl FnMut() -> Result<Progress<T>>) -> Result<T> {
        self.poll_or(check, "Look into that, or raise timeout_seconds.")
    }

    pub fn poll_or<T>(
        &self,
        mut check: impl FnMut() -> Result<Progress<T>>,
        advice: &str,
    ) -> Result<T> {
        // The timeout is ours, so that its error can say what was last seen.
        clock::poll("the cluster", Duration::MAX, || match check()? {
            Progress::Done(value) => Ok(Some(value)),
            Progress::Waiting(_) if clock::now() < self.end => Ok(None),
            Progress::Waiting(reason) => {
                let detail = format!("After {} s, {reason}. {advice}", self.seconds);
                Err(Problem::error("Timed out", detail))
            }
        })
    }
}

/// Something more to wait for.
#[derive(Clone, Schema)]
pub struct WaitFor {
    /// The key of the object, such as `Certificate.cert-manager.io/shop/web`. Unset, every object.
    pub object: Option<String>,
    /// The type of a status condition, such as `Ready`.
    pub condition: Option<String>,
    /// A JSON pointer, such as `/status/loadBalancer/ingress/0/ip`.
    #[wardian(validate = pointer)]
    pub field: Option<String>,
    /// What it must be. Unset, `True` for a condition and anything for a field.
    pub value: Option<String>,
}

pub fn pointer(text: &impl AsRef<str>) -> Result {
    require(text.as_ref().starts_with('/'), || "must be a JSON pointer, such as \"/spec/token\"")
}

impl WaitFor {
    /// What is still missing.
    pub fn lacks(&self, live: &Json) -> Option<String> {
        if let Some(field) = &self.field {
            let found = live.pointer(field).filter(|it| !it.is_null());
            let found = found.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
            let holds = found.is_some() && (self.value.is_none() || found == self.value);
            return (!holds)
                .then(|| format!("{field} is not {}", self.value.as_deref().unwrap_or("set")));
        }
        lacks_condition(live, self.condition.as_deref()?, self.value.as_deref().unwrap_or("True"))
    }
}

fn condition<'a>(live: &'a Json, name: &str) -> &'a Json {
    let found = items(live, "/status/conditions").iter().find(|it| it["type"] == name);
    found.unwrap_or(&Json::Null)
}

fn lacks_condition(live: &Json, name: &str, wanted: &str) -> Option<String> {
    let condition = condition(live, name);
    let seen =
        condition["observedGeneration"].as_i64().or(live["status"]["observedGeneration"].as_i64());
    if seen.is_some() && seen < live["metadata"]["generation"].as_i64() {
        return Some(format!("its condition {name} is about an earlier version"));
    }
    (condition["status"] != wanted).then(|| match text(condition, "/message") {
        "" => format!("its condition {name} is not {wanted}"),
        message => format!("its condition {name} is not {wanted} ({message})"),
    })
}

/// What an object of a well-known kind still lacks. It fails if waiting is of no use.
pub fn lacks(manifest: &Manifest, live: &Json) -> Result<Option<String>> {
    let count = |pointer: &str| live.pointer(pointer).and_then(Json::as_i64).unwrap_or_default();
    let short = |field: &str, wanted: i64, what: &str| {
        let have = count(&format!("/status/{field}"));
        (have < wanted).then(|| format!("{have} of {wanted} pods are {what}"))
    };
    let failed = |condition: &Json| {
        let (reason, message) = (text(condition, "/reason"), text(condition, "/message"));
        Err(Problem::error("The object failed", format!("{manifest} reports {reason}: {message}")))
    };
    let replicas = count("/spec/replicas");
    let rolls = text(live, "/spec/updateStrategy/type") != "OnDelete";
    Ok(match manifest.group_kind() {
        ("apps", "Deployment") if live["spec"]["paused"] == true => None,
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet")
            if count("/status/observedGeneration") < count("/metadata/generation") =>
        {
            Some("its controller has not seen the change".into())
        }
        ("apps", "Deployment") => {
            let progressing = condition(live, "Progressing");
            if progressing["reason"] == "ProgressDeadlineExceeded" {
                return failed(progressing);
            }
            let old = count("/status/replicas") - count("/status/updatedReplicas");
            short("updatedReplicas", replicas, "up to date")
                .or_else(|| (old > 0).then(|| format!("{old} old pods are still running")))
                .or_else(|| short("availableReplicas", replicas, "available"))
        }
        ("apps", "StatefulSet") => {
            let rolled = replicas - count("/spec/updateStrategy/rollingUpdate/partition");
            (short("updatedReplicas", rolled, "up to date").filter(|_| rolls))
                .or_else(|| short("readyReplicas", replicas, "ready"))
        }
        ("apps", "DaemonSet") => {
            let nodes = count("/status/desiredNumberScheduled");
            (short("updatedNumberScheduled", nodes, "up to date").filter(|_| rolls))
                .or_else(|| short("numberAvailable", nodes, "available"))
        }
        ("batch", "Job") if condition(live, "Failed")["status"] == "True" => {
            return failed(condition(live, "Failed"));
        }
        ("batch", "Job") if live["spec"]["suspend"] == true => None,
        ("batch", "Job") => lacks_condition(live, "Complete", "True"),
        DEFINITION if condition(live, "NamesAccepted")["status"] == "False" => {
            return failed(condition(live, "NamesAccepted"));
        }
        DEFINITION => lacks_condition(live, "Established", "True"),
        NAMESPACE => (text(live, "/status/phase") != "Active").then(|| "it is not active".into()),
        _ => None,
    })
}
