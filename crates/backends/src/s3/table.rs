//! `dynamodb_table`: one item that is the lock, and one with the state's digest.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use wardian_cloud::{Error, aws};
use wardian_state::LockInfo;

use super::Lock;
use super::bucket::Bucket;
use crate::locks;
use crate::place::Trouble;

const CONDITION_FAILED: &str = "ConditionalCheckFailedException";

pub struct Table {
    bucket: Arc<Bucket>,
    name: String,
    lock_id: String,
}

impl Table {
    pub fn new(bucket: &Arc<Bucket>, name: &str, state_key: &str) -> Self {
        Self { bucket: bucket.clone(), name: name.into(), lock_id: bucket.path(state_key) }
    }

    /// Only the three actions that stock clients need, so that their policies suffice.
    fn call(&self, action: &str, mut input: Json) -> Result<Json, Trouble> {
        input["TableName"] = self.name.as_str().into();
        let target = format!("DynamoDB_20120810.{action}");
        self.bucket.inner.session.call(aws::DYNAMODB, &target, &input).map_err(|error| match error {
            _ if error.has_code(CONDITION_FAILED) => Trouble::Conflict,
            Error::Refused { .. } => Trouble::Other(format!(
                "for the DynamoDB table {:?}, {error}. Check dynamodb_table, the region, and what \
                 the credentials may do.",
                self.name
            )),
            _ => error.into(),
        })
    }

    fn get(&self, id: &str) -> Result<Json, Trouble> {
        Ok(self.call("GetItem", json!({"Key": key(id), "ConsistentRead": true}))?["Item"].take())
    }

    /// The heartbeat is an attribute of its own, since stock clients compare the description.
    fn put_lock(&self, info: &LockInfo, condition: &str) -> Result<(), Trouble> {
        let description =
            json!({"S": locks::encode(&locks::without_heartbeat(info, &self.lock_id))});
        let mut item = json!({"LockID": {"S": self.lock_id}, "Info": description});
        if let Some(time) = &info.heartbeat {
            item["Heartbeat"] = json!({"S": time});
        }
        let values = json!({":info": description});
        let input = json!({"Item": item, "ConditionExpression": condition, "ExpressionAttributeValues": values});
        self.call("PutItem", input).map(drop)
    }

    fn digest_id(&self) -> String {
        format!("{}-md5", self.lock_id)
    }

    /// As for stock clients, a role that may only read the bucket can still read the state.
    pub fn digest(&self) -> Option<String> {
        let item = self.get(&self.digest_id()).ok()?;
        item["Digest"]["S"].as_str().filter(|digest| digest.len() == 32).map(str::to_lowercase)
    }

    pub fn set_digest(&self, digest: Option<&str>) -> Result<(), Trouble> {
        let id = self.digest_id();
        let outcome = match digest {
            Some(digest) => self
                .call("PutItem", json!({"Item": {"LockID": {"S": id}, "Digest": {"S": digest}}})),
            None => self.call("DeleteItem", json!({"Key": key(&id)})),
        };
        outcome.map(drop)
    }

    pub fn mismatch(&self, found: Option<&str>) -> Trouble {
        let (finding, repair) = match found {
            Some(digest) => {
                ("it does not have the digest", format!("set the item's Digest to {digest}"))
            }
            None => ("it is missing, but has a digest", "delete the item".to_owned()),
        };
        Trouble::Other(format!(
            "{finding} that the item {:?} of the DynamoDB table {:?} records. Something changed the \
             state without the table. If the bucket now holds what it should, {repair}.",
            self.digest_id(),
            self.name
        ))
    }
}

impl Lock for Table {
    fn take(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        match self.put_lock(info, "attribute_not_exists(LockID) OR Info = :info") {
            Err(Trouble::Conflict) => {
                Err(Trouble::Locked(holder(&self.get(&self.lock_id)?).map(Box::new)))
            }
            outcome => outcome,
        }
    }

    fn renew(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        match self.put_lock(info, "Info = :info") {
            Err(Trouble::Conflict) => Err(Trouble::LockLost),
            outcome => outcome,
        }
    }

    fn release(&mut self, id: &str) -> Result<bool, Trouble> {
        let item = self.get(&self.lock_id)?;
        if holder(&item).is_none_or(|holder| holder.id != id) {
            return Ok(false);
        }
        let values = json!({":info": item["Info"]});
        let input = json!({"Key": key(&self.lock_id), "ConditionExpression": "Info = :info", "ExpressionAttributeValues": values});
        match self.call("DeleteItem", input) {
            Ok(_) | Err(Trouble::Conflict) => Ok(true),
            Err(trouble) => Err(trouble),
        }
    }
}

fn key(id: &str) -> Json {
    json!({"LockID": {"S": id}})
}

fn holder(item: &Json) -> Option<LockInfo> {
    let info = locks::decode(item["Info"]["S"].as_str()?.as_bytes());
    Some(LockInfo { heartbeat: item["Heartbeat"]["S"].as_str().map(String::from), ..info })
}
