//! The keys that may sign in a namespace.

use std::collections::{BTreeMap, BTreeSet};

use wardian_package::api::{KeyEnd, KeyList};
use wardian_package::{Endorsement, Envelope, Keyring, PublicKey, Standing};

use super::{Database, Event, Transaction, namespaces, now, sql};
use crate::caller::Caller;
use crate::error::{Error, Result};

/// Every `init` verifies them all.
const MOST_ENDORSEMENTS: usize = 1000;

/// One statement, so that the keys and their endorsements are of one moment.
const KEYS_AND_ENDORSEMENTS: &str = "
    SELECT public_key, root_number, retired_at, compromised_at, NULL, 0
    FROM namespace_keys WHERE namespace_id = $1
    UNION ALL
    SELECT NULL, NULL, NULL, NULL, envelope, id FROM endorsements WHERE namespace_id = $1
    ORDER BY 6, 2 DESC, 1";

type Row = (Option<String>, Option<i64>, Option<i64>, Option<i64>, Option<String>, i64);

fn key_list(rows: Vec<Row>) -> anyhow::Result<KeyList> {
    let mut list = KeyList::default();
    for (key, root_number, retired_at, compromised_at, endorsement, _) in rows {
        if let Some(json) = endorsement {
            list.endorsements.push(Envelope::from_json(json.as_bytes())?);
        } else if let Some(key) = key {
            let key: PublicKey = key.parse()?;
            list.roots.extend(root_number.and(Some(key)));
            list.retired.extend(retired_at.and(Some(key)));
            list.compromised.extend(compromised_at.and(Some(key)));
        }
    }
    Ok(list)
}

impl Database {
    pub async fn keys(&self, namespace: &str) -> Result<KeyList> {
        let id = namespaces::existing(self, namespace).await?;
        Ok(key_list(sql(KEYS_AND_ENDORSEMENTS).bind(id).all(self).await?)?)
    }

    /// Adds a root: before the first publish, or once no key is left that could endorse it.
    pub async fn register_key(&self, by: &Caller, namespace: &str, key: PublicKey) -> Result<()> {
        let mut tx = self.write().await?;
        let keys = Keys::of(&mut tx, namespace).await?;
        keys.check_not_ended(key).map_err(Error::conflict)?;
        if keys.keyring.roots().contains(&key) {
            return Ok(());
        }
        if let Some((owner, _)) = keys.standings.iter().find(|(_, is)| **is == Standing::Owner) {
            return Err(Error::conflict(format_args!(
                "{namespace} has the owner key {owner}. Endorse the new key with it, which \
                 consumers accept by themselves. If it is lost, retire it first"
            )));
        }
        keys.add_root(&mut tx, by, key).await?;
        keys.commit(tx).await
    }

    pub async fn endorse(&self, by: &Caller, namespace: &str, envelope: &Envelope) -> Result<()> {
        let (endorser, endorsement) =
            Endorsement::open(envelope, namespace).map_err(Error::invalid)?;
        let mut tx = self.write().await?;
        let keys = Keys::of(&mut tx, namespace).await?;
        keys.check_not_ended(endorsement.key).map_err(Error::conflict)?;
        if keys.keyring.endorsements().any(|known| known == (endorser, &endorsement)) {
            return Ok(());
        }
        keys.check_endorser(endorser).map_err(Error::forbidden)?;
        if keys.keyring.endorsements().count() >= MOST_ENDORSEMENTS {
            let reason = format_args!("a namespace holds at most {MOST_ENDORSEMENTS} endorsements");
            return Err(Error::conflict(reason));
        }
        let Endorsement { key, name, owner, .. } = endorsement;
        keys.add(&mut tx, key).await?;
        let insert = sql("INSERT INTO endorsements (namespace_id, envelope) VALUES ($1, $2)");
        insert.bind(keys.id).bind(envelope.to_json()).run(&mut tx).await?;
        let standing = if owner { Standing::Owner } else { Standing::Signer };
        let detail = format!("{name}, as {standing}, by {endorser}");
        tx.audit(by, Event::new("key.endorse", key).namespace(namespace).detail(detail)).await?;
        keys.commit(tx).await
    }

    pub async fn end_key(
        &self,
        by: &Caller,
        (namespace, key): (&str, PublicKey),
        end: KeyEnd,
        reason: &str,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        let keys = Keys::of(&mut tx, namespace).await?;
        if !keys.standings.contains_key(&key) {
            return Err(Error::not_found(format_args!("key {key} in {namespace}")));
        }
        let (action, update) = match end {
            KeyEnd::Retired => (
                "key.retire",
                sql("UPDATE namespace_keys SET retired_at = $3
                     WHERE namespace_id = $1 AND public_key = $2 AND retired_at IS NULL"),
            ),
            KeyEnd::Compromised => (
                "key.compromise",
                sql("UPDATE namespace_keys SET compromised_at = $3
                     WHERE namespace_id = $1 AND public_key = $2 AND compromised_at IS NULL"),
            ),
        };
        if update.bind(keys.id).bind(key).bind(now()).run(&mut tx).await? == 0 {
            return Ok(());
        }
        tx.audit(by, Event::new(action, key).namespace(namespace).detail(reason)).await?;
        keys.commit(tx).await
    }
}

/// A namespace's keys, as one transaction found them.
pub(super) struct Keys<'a> {
    id: i64,
    namespace: &'a str,
    keyring: Keyring,
    standings: BTreeMap<PublicKey, Standing>,
}

impl<'a> Keys<'a> {
    pub(super) async fn of(tx: &mut Transaction, namespace: &'a str) -> Result<Self> {
        let id = namespaces::existing(&mut *tx, namespace).await?;
        Ok(Self::load(tx, id, namespace).await?)
    }

    pub(super) async fn load(
        tx: &mut Transaction,
        id: i64,
        namespace: &'a str,
    ) -> anyhow::Result<Self> {
        let list = key_list(sql(KEYS_AND_ENDORSEMENTS).bind(id).all(tx).await?)?;
        let keyring = Keyring::verify(list, namespace)?;
        Ok(Self { id, namespace, standings: keyring.standings(), keyring })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.standings.is_empty()
    }

    /// Says why not, unless all of these keys may sign now.
    pub(super) fn check_signers(&self, signers: &[PublicKey]) -> std::result::Result<(), String> {
        signers.iter().try_for_each(|key| match self.standings.get(key) {
            Some(Standing::Owner | Standing::Signer) => Ok(()),
            _ => self.check_not_ended(*key).and(Err(format!(
                "the key {key} is not a signer of the namespace {}. Sign with one of its keys, \
                 or ask an owner to run `wardian key endorse` for this one",
                self.namespace
            ))),
        })
    }

    fn check_endorser(&self, key: PublicKey) -> std::result::Result<(), String> {
        match self.standings.get(&key) {
            Some(Standing::Owner) => Ok(()),
            _ => self.check_not_ended(key).and(Err(format!(
                "the key {key} is not an owner key of the namespace {}, so it cannot endorse. \
                 `wardian key list` shows which can, and `wardian key register` adds the first",
                self.namespace
            ))),
        }
    }

    fn check_not_ended(&self, key: PublicKey) -> std::result::Result<(), String> {
        match self.standings.get(&key) {
            Some(ended @ (Standing::Retired | Standing::Compromised)) => Err(format!(
                "the key {key} is {ended}, and can sign no more in {}. Use another key",
                self.namespace
            )),
            _ => Ok(()),
        }
    }

    async fn add(&self, tx: &mut Transaction, key: PublicKey) -> anyhow::Result<()> {
        let insert = sql("INSERT INTO namespace_keys (namespace_id, public_key, added_at)
                          VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        insert.bind(self.id).bind(key).bind(now()).run(tx).await.map(drop)
    }

    pub(super) async fn add_root(
        &self,
        tx: &mut Transaction,
        by: &Caller,
        key: PublicKey,
    ) -> anyhow::Result<()> {
        self.add(tx, key).await?;
        let update = sql("UPDATE namespace_keys SET root_number =
                            (SELECT COUNT(root_number) + 1 FROM namespace_keys WHERE namespace_id = $1)
                          WHERE namespace_id = $1 AND public_key = $2");
        update.bind(self.id).bind(key).run(&mut *tx).await?;
        tx.audit(by, Event::new("key.register", key).namespace(self.namespace)).await
    }

    /// Ends a transaction that changed keys, after working out which releases still have a valid
    /// signer.
    async fn commit(self, mut tx: Transaction) -> Result<()> {
        let Keys { id, keyring, .. } = Self::load(&mut tx, self.id, self.namespace).await?;
        if !keyring.compromised().is_empty() {
            let valid = keyring.valid_from(keyring.roots());
            let rows =
                sql("SELECT v.id, v.envelope, v.needs_countersigning, p.name FROM versions v
                            JOIN packages p ON p.id = v.package_id WHERE p.namespace_id = $1");
            let rows = rows.bind(id).all::<(i64, String, i64, String)>(&mut tx).await?;
            let mut changed = BTreeSet::new();
            for (version, envelope, was_unvouched, package) in rows {
                let envelope = Envelope::from_json(envelope.as_bytes())?;
                let is_unvouched = !envelope.signers().any(|key| valid.contains_key(&key));
                if is_unvouched != (was_unvouched == 1) {
                    let update = sql("UPDATE versions SET needs_countersigning = $1 WHERE id = $2");
                    update.bind(is_unvouched).bind(version).run(&mut tx).await?;
                    changed.insert(package);
                }
            }
            for package in changed {
                tx.choose_current(&package.parse()?).await?;
            }
        }
        Ok(tx.commit().await?)
    }
}
