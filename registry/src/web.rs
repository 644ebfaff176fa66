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
use axum::middleware::from_fn_with_state;
use axum::routing::any;

use self::frame::Page;
use self::viewer::Viewer;
use crate::error::Error;
use crate::http::Registry;

type Routes = Router<Arc<Registry>>;

/// Where programs ask, and expect JSON even for a path that does not exist.
const PROGRAM_PATHS: [&str; 3] = ["/api/{*rest}", "/v1/{*rest}", "/.well-known/{*rest}"];

pub fn router(registry: Arc<Registry>) -> Routes {
    let framed = from_fn_with_state(registry, frame::around);
    #[rustfmt::skip]
    let pages = [
        signin::routes(),
        manage::routes(),
        browse::routes(),
        package::routes(),
    ];
    let pages = pages.into_iter().fold(Routes::new(), Routes::merge);
    let pages = pages.fallback(async || Error::not_found("such page")).layer(framed);
    PROGRAM_PATHS.into_iter().fold(pages.merge(assets::routes()), |routes, path| {
        routes.route(path, any(async || Error::not_found("such path")))
    })
}
