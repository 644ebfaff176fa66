//! A route is declared once. The router, the access check and the OpenAPI document all come from
//! that declaration, so none of them can miss a route.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::Method;
use axum::response::IntoResponse;
use axum::routing::{MethodFilter, MethodRouter, on};
use serde::Serialize;

use super::access::Need;
use super::{Registry, Shared};

pub(super) struct Route {
    pub operation: Operation,
    pub service: MethodRouter<Arc<Registry>>,
}

/// What the OpenAPI document says of a route.
pub(super) struct Operation {
    pub method: Method,
    pub path: String,
    pub need: Need,
    pub summary: &'static str,
    pub query: Vec<(&'static str, &'static str)>,
    pub body: Option<Body>,
    /// The name of the schema of a successful answer.
    pub returns: Option<&'static str>,
    pub answers: Vec<(u16, &'static str)>,
}

pub(super) struct Body {
    pub schema: &'static str,
    pub what: &'static str,
    pub example: serde_json::Value,
}

macro_rules! constructors {
    ($($name:ident => $method:ident),*) => {$(
        pub fn $name<H, T>(path: impl Into<String>, need: Need, handler: H) -> Self
        where
            H: Handler<T, Arc<Registry>>,
            T: 'static,
        {
            Self::new(Method::$method, MethodFilter::$method, path.into(), need, handler)
        }
    )*};
}

impl Route {
    constructors!(get => GET, put => PUT, post => POST, patch => PATCH, delete => DELETE);

    fn new<H, T>(method: Method, filter: MethodFilter, path: String, need: Need, handler: H) -> Self
    where
        H: Handler<T, Arc<Registry>>,
        T: 'static,
    {
        let guarded = move |State(registry): Shared, request: Request| async move {
            let (mut parts, body) = request.into_parts();
            match need.check(&registry, &mut parts).await {
                Ok(()) => handler.call(Request::from_parts(parts, body), registry).await,
                Err(refusal) => refusal.into_response(),
            }
        };
        let (query, answers) = (Vec::new(), Vec::new());
        let operation = Operation {
            method,
            path,
            need,
            summary: "",
            query,
            body: None,
            returns: None,
            answers,
        };
        Self { operation, service: on(filter, guarded) }
    }

    /// The same routes below the path of a module and below that of a provider.
    pub fn for_packages(routes: impl Fn(&str) -> Vec<Self>) -> Vec<Self> {
        let bases =
            ["/api/v1/modules/{namespace}/{name}/{system}", "/api/v1/providers/{namespace}/{name}"];
        bases.into_iter().flat_map(routes).collect()
    }

    pub fn summary(mut self, summary: &'static str) -> Self {
        self.operation.summary = summary;
        self
    }

    /// Describes a parameter in the query string.
    pub fn query(mut self, name: &'static str, what: &'static str) -> Self {
        self.operation.query.push((name, what));
        self
    }

    /// Describes the JSON body, whose schema is in `schemas.json`.
    pub fn takes(
        mut self,
        schema: &'static str,
        what: &'static str,
        example: impl Serialize,
    ) -> Self {
        self.operation.body = Some(Body { schema, what, example: serde_json::json!(example) });
        self
    }

    /// Names the schema of a successful answer, in `schemas.json`.
    pub fn returns(mut self, schema: &'static str) -> Self {
        self.operation.returns = Some(schema);
        self
    }

    pub fn answers(mut self, status: u16, what: &'static str) -> Self {
        self.operation.answers.push((status, what));
        self
    }
}
