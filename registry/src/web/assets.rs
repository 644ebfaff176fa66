//! The stylesheet, the icon and the script, which are part of the binary.

use std::sync::OnceLock;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::routing::get;
use wardian_package::Digest;

use super::Routes;

pub(super) static STYLE: Asset =
    Asset::new("/assets/style.css", "text/css", include_str!("assets/style.css"));
pub(super) static ICON: Asset =
    Asset::new("/assets/icon.svg", "image/svg+xml", include_str!("assets/icon.svg"));
pub(super) static SCRIPT: Asset =
    Asset::new("/assets/copy.js", "text/javascript", include_str!("assets/copy.js"));

pub(super) struct Asset {
    path: &'static str,
    media_type: &'static str,
    text: &'static str,
    link: OnceLock<String>,
}

impl Asset {
    const fn new(path: &'static str, media_type: &'static str, text: &'static str) -> Self {
        Self { path, media_type, text, link: OnceLock::new() }
    }

    /// Changes with the text, so that browsers can keep what they have.
    pub(super) fn link(&self) -> &str {
        self.link.get_or_init(|| format!("{}?v={:.12}", self.path, Digest::of(self.text).hex()))
    }
}

pub(super) fn routes() -> Routes {
    [&STYLE, &ICON, &SCRIPT].into_iter().fold(Routes::new(), |routes, asset| {
        let headers = [
            (CONTENT_TYPE, asset.media_type),
            (CACHE_CONTROL, "public, max-age=86400"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        routes.route(asset.path, get(async move || (headers, asset.text)))
    })
}
