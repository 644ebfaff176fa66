//! Which gRPC method each request is for.

use std::pin::Pin;
use std::sync::Arc;

use hyper::body::Incoming;
use prost::Message;
use tonic::Status;
use tonic::body::Body;
use tonic::server::{Grpc, UnaryService};
use tonic_prost::ProstCodec;
use wardian_addr::Mode;
use wardian_provider::Problem;
use wardian_wire::proto::{self, Empty, StopResponse};
use wardian_wire::{Call, MAX_MESSAGE_BYTES, Protocol, SHUTDOWN_PATH, call};

use crate::service::{Problems, Service};

type Handler<Q, A> = fn(&Service, Q) -> A;

pub(crate) async fn answer(
    service: Arc<Service>,
    request: http::Request<Incoming>,
) -> http::Response<Body> {
    let path = request.uri().path().to_owned();
    macro_rules! route {
        ($name:ident, $handler:expr) => {
            if path == call::$name::METHOD.path(Protocol::V6) {
                type This = call::$name;
                type Typed = Handler<<This as Call>::Request, <This as Call>::Response>;
                let handler: Typed = $handler;
                return Box::pin(unary(service, request, handler)).await;
            }
        };
    }
    // For the methods whose answers have `diagnostics`.
    macro_rules! diagnosed {
        ($($name:ident => $method:ident $(in $mode:ident)?,)*) => {$(
            route!($name, |service, request| {
                let mut problems = Problems::default();
                let answer = service.$method($(Mode::$mode,)? request, &mut problems);
                let mut answer = answer.unwrap_or_default();
                answer.diagnostics = problems.0.into_iter().map(proto::Diagnostic::from).collect();
                answer
            });
        )*};
    }
    diagnosed! {
        GetProviderSchema => schema,
        GetResourceIdentitySchemas => identity_schemas,
        GetFunctions => functions,
        ValidateProviderConfig => validate_provider,
        ValidateResourceConfig => validate in Managed,
        ValidateDataResourceConfig => validate in Data,
        ValidateEphemeralResourceConfig => validate in Ephemeral,
        ConfigureProvider => configure,
        UpgradeResourceState => upgrade,
        UpgradeResourceIdentity => upgrade_identity,
        ReadResource => read,
        PlanResourceChange => plan,
        ApplyResourceChange => apply,
        ImportResourceState => import,
        MoveResourceState => adopt,
        ReadDataSource => read_data,
        OpenEphemeralResource => open,
        RenewEphemeralResource => renew,
        CloseEphemeralResource => close,
    }
    route!(CallFunction, |service, request| {
        let mut problems = Problems::default();
        let result = service.call(request, &mut problems);
        let error = problems.0.into_iter().find(Problem::is_error).map(Into::into);
        proto::CallFunctionResponse { result, error }
    });
    route!(StopProvider, |service, _| {
        service.stop();
        StopResponse::default()
    });
    if path == SHUTDOWN_PATH {
        let end: Handler<Empty, Empty> = |service, empty| {
            service.ended.notify_one();
            empty
        };
        return unary(service, request, end).await;
    }
    // Clients expect this of what is optional, such as the stream of a plugin's output.
    Status::unimplemented(path).into_http()
}

async fn unary<Q: Message + Default + 'static, A: Message + 'static>(
    service: Arc<Service>,
    request: http::Request<Incoming>,
    handler: Handler<Q, A>,
) -> http::Response<Body> {
    let grpc = Grpc::new(ProstCodec::<A, Q>::default());
    grpc.max_decoding_message_size(MAX_MESSAGE_BYTES)
        .unary(Blocking(service, handler), request)
        .await
}

/// Runs a handler on a thread of its own, since a provider's calls block.
struct Blocking<Q, A>(Arc<Service>, Handler<Q, A>);

impl<Q: Send + 'static, A: Send + 'static> UnaryService<Q> for Blocking<Q, A> {
    type Response = A;
    type Future = Pin<Box<dyn Future<Output = Result<tonic::Response<A>, Status>> + Send>>;

    fn call(&mut self, request: tonic::Request<Q>) -> Self::Future {
        let (service, handler) = (self.0.clone(), self.1);
        let work = tokio::task::spawn_blocking(move || handler(&service, request.into_inner()));
        Box::pin(async {
            work.await
                .map(tonic::Response::new)
                .map_err(|error| Status::internal(error.to_string()))
        })
    }
}
