//! Changing `wardian.toml` while keeping its comments and layout.

use toml_edit::{Array, DocumentMut, Item, Table, value};
use wardian_addr::ProviderAddr;

use crate::{Capabilities, Grantee, Settings, SettingsError};

impl Settings {
    /// Adds to a grant and saves the file. Returns what is new, which may be nothing.
    pub fn grant(
        &mut self,
        grantee: &Grantee,
        wanted: &Capabilities,
    ) -> Result<Capabilities, SettingsError> {
        if let Some(reason) = grantee.cannot_have(wanted) {
            return Err(SettingsError::Ungrantable { grantee: grantee.clone(), reason });
        }
        let new = wanted.missing_from(self.granted(grantee));
        if new.is_empty() {
            return Ok(new);
        }
        self.edit(|document| {
            let (section, key) = match grantee {
                Grantee::Module(address) => ("modules", address.clone()),
                Grantee::Provider(address) => {
                    let same = |key: &str| key.parse::<ProviderAddr>().as_ref() == Ok(address);
                    let key = spelling(document, "providers", same);
                    ("providers", key.unwrap_or_else(|| address.to_string()))
                }
            };
            let entry = table(&mut table(&mut document[section], true)[&key], false);
            for (key, items) in new.lists() {
                items.iter().for_each(|item| append(&mut entry[key], item));
            }
            new.switches().for_each(|key| entry[key] = value(true));
        })?;
        Ok(new)
    }

    /// Adds a signer for `HOST/NAMESPACE` and saves the file.
    pub fn trust(&mut self, namespace: &str, key: &str) -> Result<(), SettingsError> {
        if self.signers(namespace).is_some_and(|keys| keys.iter().any(|known| known == key)) {
            return Ok(());
        }
        self.edit(|document| {
            let name = spelling(document, "signers", |name| name.eq_ignore_ascii_case(namespace));
            let signers = table(&mut document["signers"], false);
            append(&mut signers[name.as_deref().unwrap_or(namespace)], key);
        })
    }

    fn edit(&mut self, change: impl FnOnce(&mut DocumentMut)) -> Result<(), SettingsError> {
        let mut document: DocumentMut = self.text.parse().map_err(|e| self.invalid(0, e))?;
        change(&mut document);
        let mut text = document.to_string();
        if self.text.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        let edited = Self::parse(self.path(), text)?.capped(self.ceiling())?;
        let path = self.path().to_owned();
        wardian_files::rewrite(&path, edited.text.as_bytes())
            .map_err(|error| SettingsError::Io { verb: "write", path, error })?;
        *self = edited;
        Ok(())
    }
}

/// The key under which the file already lists something that has several spellings.
fn spelling(document: &DocumentMut, section: &str, same: impl Fn(&str) -> bool) -> Option<String> {
    let mut keys = document.get(section)?.as_table_like()?.iter().map(|(key, _)| key);
    keys.find(|key| same(key)).map(String::from)
}

fn table(item: &mut Item, without_header: bool) -> &mut Item {
    let mut table = Table::new();
    table.set_implicit(without_header);
    item.or_insert(Item::Table(table))
}

fn append(list: &mut Item, item: &str) {
    if let Some(list) = list.or_insert(value(Array::new())).as_array_mut() {
        list.push(item);
    }
}
