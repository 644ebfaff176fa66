//! A provider that keeps each note as a file.

use wardian_sdk::validators::require;
use wardian_sdk::{Catalog, Context, Presence, Problem, Provider, Resource, Result, Schema, files};

#[derive(Schema)]
struct Notes {
    /// Where the notes are kept: `notes`, or a directory inside it.
    #[wardian(default = "notes")]
    directory: String,
}

impl Provider for Notes {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog.resource::<Note>().request_read("notes").request_write("notes");
    }
}

wardian_sdk::export!(Notes);

/// A note, kept as a file. Import one by its name.
#[derive(Schema)]
struct Note {
    /// The name of the file.
    #[wardian(replace, validate = file_name)]
    name: String,
    /// The text of the note.
    content: String,
    /// The same as `name`.
    #[wardian(computed, stable)]
    id: String,
    /// Where the file is, relative to the root module.
    #[wardian(computed, stable)]
    path: String,
}

impl Resource for Note {
    type Provider = Notes;
    const TYPE_NAME: &str = "notes_note";

    fn create(&mut self, context: &mut Context<Notes>) -> Result {
        *self = Self { content: self.content.clone(), ..Self::import(&self.name, context)? };
        if files::inspect(&self.path)?.is_some() {
            let detail = format!("{} exists. Import it, or choose another name.", self.path);
            return Err(Problem::error("The note already exists", detail).at(Self::NAME));
        }
        Ok(files::write(&self.path, &self.content)?)
    }

    fn read(&mut self, _: &mut Context<Notes>) -> Result<Presence> {
        let Some(bytes) = files::read(&self.path)? else { return Ok(Presence::Gone) };
        self.content = String::from_utf8_lossy(&bytes).into();
        Ok(Presence::Present)
    }

    fn update(&mut self, _prior: Self, _: &mut Context<Notes>) -> Result {
        Ok(files::write(&self.path, &self.content)?)
    }

    fn delete(self, _: &mut Context<Notes>) -> Result {
        Ok(files::remove(&self.path)?)
    }

    fn import(name: &str, context: &mut Context<Notes>) -> Result<Self> {
        file_name(&name)?;
        let path = format!("{}/{name}", context.provider.directory);
        Ok(Self { name: name.into(), content: String::new(), id: name.into(), path })
    }
}

fn file_name(name: &impl AsRef<str>) -> Result {
    let name = name.as_ref();
    let is_plain = !matches!(name, "" | "." | "..") && !name.contains(['/', '\\']);
    require(is_plain, || "must be a file name, without a directory")
}
