//! The web pages. A handler returns a [`Page`] or an [`Error`], and [`frame`] makes either into
//! a whole document, with the same headers.

mod assets;
mod browse;
mod frame;
mod manage;
mod package;
mod signin;
mod viewer;
mod widgets;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::handler::Handler;
use axum::http::Uri;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;

use self::frame::Page;
use self::viewer::Viewer;
use crate::error::Error;
use crate::http::{Registry, Shared};

type Routes = Router<Arc<Registry>>;

/// Where programs ask, and expect JSON even for a path that does not exist.
const PROGRAM_PATHS: [&str; 3] = ["/api/", "/v1/", "/.well-known/"];

pub fn router(registry: Arc<Registry>) -> Routes {
    let framed = from_fn_with_state(registry, frame::around);
    #[rustfmt::skip]
    let pages = [
        signin::routes(),
        manage::routes(),
        browse::routes(),
        package::routes(),
    ];
    let no_page = (async || Error::not_found("such page")).layer(framed.clone());
    let fallback = async move |registry: Shared, uri: Uri, request: Request| {
        if PROGRAM_PATHS.iter().any(|prefix| uri.path().starts_with(prefix)) {
            return Error::not_found("such path").into_response();
        }
        no_page.call(request, registry.0).await
    };
    let pages = pages.into_iter().fold(Routes::new(), Routes::merge);
    pages.route_layer(framed).merge(assets::routes()).fallback(fallback)
}
