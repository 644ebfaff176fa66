//! What every page has around it: the navigation, the headers, and the form of an error.

use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use wardian_package::api::Problem;

use super::{Viewer, assets};
use crate::http::Shared;

pub(super) const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// A handler that sets one of these itself keeps its own.
const HEADERS: [(HeaderName, &str); 5] = [
    (CONTENT_SECURITY_POLICY, POLICY),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // A link out of a README must not tell its target the name of a private package.
    (REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    (CACHE_CONTROL, "no-store"),
];

/// A page's own part. It can be answered with a status and headers, like any other body.
#[derive(Clone)]
pub struct Page {
    title: String,
    content: Markup,
}

impl Page {
    pub fn new(title: impl Into<String>, content: Markup) -> Self {
        Self { title: title.into(), content }
    }

    fn of_problem(status: StatusCode, problem: &Problem, viewer: &Viewer, here: &str) -> Self {
        let title = status.canonical_reason().unwrap_or("Error");
        let may_be_private = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND);
        let content = html! {
            div.narrow.centred {
                p.status { (status.as_u16()) }
                h1 { (title) }
                @for reason in &problem.errors { p.sentence { (reason) "." } }
                p.actions {
                    @if may_be_private && viewer.caller().is_none() {
                        a.button.primary href=(Viewer::sign_in_link(here)) { "Sign in" }
                    }
                    a.button href="/" { "Browse packages" }
                }
            }
        };
        Self::new(title, content)
    }

    fn document(&self, viewer: &Viewer, here: &str) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · Wardian" }
                    link rel="stylesheet" href=(assets::STYLE.link());
                    link rel="icon" href=(assets::ICON.link());
                    script src=(assets::SCRIPT.link()) defer {}
                }
                body {
                    a.skip href="#content" { "Skip to content" }
                    header.bar {
                        a.brand href="/" {
                            img src=(assets::ICON.link()) alt="" width="26" height="26";
                            "Wardian"
                        }
                        nav aria-label="Site" {
                            a href="/" { "Packages" }
                            a href="/namespaces" { "Namespaces" }
                        }
                        form.find action="/" role="search" {
                            input type="search" name="q" placeholder="Search packages"
                                aria-label="Search packages";
                        }
                        nav.viewer aria-label="Account" { (viewer.menu(here)) }
                    }
                    main #content { (self.content) }
                    footer { a href="/api/v1/openapi.json" { "API" } }
                }
            }
        }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        axum::Extension(self).into_response()
    }
}

pub(super) async fn around(State(registry): Shared, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let here = parts.uri.path_and_query().map_or("/", |it| it.as_str()).to_owned();
    let (viewer, mut response) = match Viewer::identify(&registry, &parts).await {
        Ok(viewer) => {
            parts.extensions.insert(viewer.clone());
            (viewer, next.run(Request::from_parts(parts, body)).await)
        }
        Err(refusal) => (Viewer::default(), refusal.into_response()),
    };
    let page = response.extensions_mut().remove::<Page>().or_else(|| {
        let problem = response.extensions().get()?;
        Some(Page::of_problem(response.status(), problem, &viewer, &here))
    });
    if let Some(page) = page {
        *response.body_mut() = page.document(&viewer, &here).into_string().into();
        let headers = response.headers_mut();
        headers.remove(CONTENT_LENGTH);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    }
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
