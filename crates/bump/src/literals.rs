//! Finds where a constraint or a source is written.

use std::path::Path;
use std::sync::Arc;

use wardian_addr::{Origin, ProviderAddr};
use wardian_lang::{Config, eval_constant};
use wardian_syntax::{Body, Diagnostics, Expr, Item, Sources, Span, parse_file};

use crate::edit::Literal;
use crate::packages::real_path;

pub(crate) struct Literals<'a> {
    pub(crate) top: &'a Path,
    /// Files are named from here.
    pub(crate) root: &'a Path,
    pub(crate) sources: &'a Sources,
}

impl Literals<'_> {
    pub(crate) fn at(&self, module: &Config, span: Span, value: &str) -> Option<Arc<Literal>> {
        (module.files.origin == Origin::Project).then_some(())?;
        let file = real_path(self.top, &self.root.join(&*self.sources.name(span.file)))?;
        Literal::at(file, self.sources, span, value).map(Arc::new)
    }

    /// Each place where a module gives `provider` this constraint. A parsed module keeps only the
    /// text, so its files are parsed again.
    pub(crate) fn of_provider(
        &self,
        module: &Config,
        provider: &ProviderAddr,
        value: &str,
    ) -> Vec<Arc<Literal>> {
        let sources = Sources::default();
        let own = Literals { sources: &sources, ..*self };
        let mut found = Vec::new();
        let files = module.files.files.iter().filter(|_| module.files.origin == Origin::Project);
        for (name, bytes) in files {
            let path = module.files.dir.join(name);
            let (body, _) = parse_file(&sources, &path.to_string_lossy(), bytes);
            let versions = provider_versions(&body).into_iter();
            let ours = versions.filter(|(name, _)| module.module.provider_for(name) == *provider);
            found.extend(ours.filter_map(|(_, expr)| own.at(module, expr.span(), value)));
        }
        found
    }
}

/// Each provider's local name, with the expression of a constraint on it.
fn provider_versions(file: &Body) -> Vec<(String, Expr)> {
    let take = |body: &Body, wanted: &str, item| {
        body.split(&|name| (name == wanted).then_some(item), &mut Diagnostics::default())
    };
    let blocks = |body: &Body, kind, labels| take(body, kind, Item::Block { labels }).blocks;
    let mut versions = Vec::new();
    for block in blocks(file, "provider", 1) {
        let version = take(&block.body, "version", Item::Attribute).attributes.pop();
        versions.extend(version.map(|it| (block.labels.concat(), it.expr)));
    }
    let is_version = |key: &Expr| {
        key.as_keyword().is_some_and(|name| name == "version")
            || eval_constant(key).is_ok_and(|name| name.as_str() == Some("version"))
    };
    for settings in blocks(file, "terraform", 0) {
        let lists = blocks(&settings.body, "required_providers", 0);
        for entry in lists.iter().flat_map(|it| it.body.attributes(&mut Diagnostics::default())) {
            let version = match entry.expr.as_map() {
                Some(fields) => fields.into_iter().find(|(key, _)| is_version(key)).map(|it| it.1),
                None => Some(entry.expr),
            };
            versions.extend(version.map(|expr| (entry.name.to_string(), expr)));
        }
    }
    versions
}
