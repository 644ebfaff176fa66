//! A stock provider for the black-box tests. Each object's `act` says how it is to behave.
//!
//! Like those of older SDKs, it does nothing until it has been asked for its schema.

#![allow(clippy::unwrap_used, reason = "a panic is one more way for it to fail")]

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, process};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use wardian_provider::{
    Attribute, Block, Field, NestedType, Nesting, Problem, ProviderSchema, ResourceSchema,
};
use wardian_value::{Type, Value, json};
use wardian_wire::proto::*;
use wardian_wire::{Call, Handshake, Protocol, SHUTDOWN_PATH, SOCKET_DIR_VARIABLE, call};

static IS_DESCRIBED: AtomicBool = AtomicBool::new(false);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

fn block<const N: usize>(attributes: [(&str, Attribute); N]) -> Block {
    Block::new(attributes.map(|(name, attribute)| (name.into(), Field::Attribute(attribute))))
}

fn optional() -> Attribute {
    Attribute::optional(Type::String)
}

fn thing() -> Block {
    let part = NestedType { nesting: Nesting::Map, block: block([("size", optional())]) };
    block([
        ("act", optional()),
        ("name", optional()),
        ("parts", Attribute { optional: true, ..Attribute::nested(part) }),
        ("secret", Attribute { write_only: true, ..optional() }),
        ("result", Attribute::computed(Type::String)),
    ])
}

fn meta() -> Block {
    block([("module", optional())])
}

fn describe() -> SchemaResponse {
    IS_DESCRIBED.store(true, Ordering::Relaxed);
    let thing = Arc::new(ResourceSchema { version: 1, block: thing(), ..Default::default() });
    let schema = ProviderSchema {
        provider: block([("region", optional())]),
        meta: Some(meta()),
        resources: [("scripted_thing".into(), thing.clone()), ("scripted_other".into(), thing)]
            .into(),
        ..Default::default()
    };
    let capabilities = ServerCapabilities { move_resource_state: true, ..Default::default() };
    SchemaResponse {
        server_capabilities: Some(capabilities),
        ..wardian_wire::schema::encode(&schema).0
    }
}

fn read(sent: &Option<DynamicValue>) -> Value {
    sent.as_ref().unwrap().value(thing().ty()).unwrap()
}

fn write(value: &Value) -> Option<DynamicValue> {
    DynamicValue::new(value, thing().ty()).ok()
}

fn parse(text: &[u8]) -> Value {
    json::read(str::from_utf8(text).unwrap(), thing().ty()).unwrap()
}

fn text<'v>(object: &'v Value, name: &str) -> &'v str {
    object.get(name).and_then(Value::as_str).unwrap_or_default()
}

fn with(object: &Value, name: &str, new: Value) -> Value {
    let replace =
        |key: &wardian_value::Str, old: &Value| Value::clone(if key == name { &new } else { old });
    Value::object(object.fields().unwrap().map(replace))
}

fn plan(request: PlanRequest) -> PlanResponse {
    let mut planned = read(&request.proposed_new_state);
    let act = text(&planned, "act").to_owned();
    if read(&request.prior_state).is_null() {
        planned = with(&planned, "result", Value::unknown(Type::String));
    }
    if act.ends_with("shout") {
        planned = with(&planned, "name", Value::string(text(&planned, "name").to_uppercase()));
    }
    let legacy_type_system = act.starts_with("legacy");
    PlanResponse { planned_state: write(&planned), legacy_type_system, ..Default::default() }
}

fn apply(request: ApplyRequest) -> ApplyResponse {
    let (mut object, config) = (read(&request.planned_state), read(&request.config));
    let answer =
        |new_state| ApplyResponse { new_state, private: b"notes".into(), ..Default::default() };
    let result = match text(&object, "act") {
        _ if object.is_null() => return answer(write(&object)),
        "crash" => {
            eprintln!("panic: the disk is on fire");
            process::exit(2)
        }
        "garble" => return answer(Some(DynamicValue { msgpack: vec![0xc1], json: Vec::new() })),
        "say nothing" => return ApplyResponse::default(),
        "wait" => {
            while !IS_STOPPED.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(10));
            }
            let diagnostics = vec![Problem::error("Stopped halfway", "").into()];
            return ApplyResponse { diagnostics, ..answer(write(&object.unknown_as_null())) };
        }
        "be large" => "x".repeat(5 << 20),
        "measure" => text(&config, "secret").len().to_string(),
        "name the module" => {
            text(&request.provider_meta.unwrap().value(meta().ty()).unwrap(), "module").into()
        }
        "legacy shout" => {
            object = with(&object, "name", Value::string(format!("{}!", text(&object, "name"))));
            String::new()
        }
        _ => String::new(),
    };
    answer(write(&with(&object, "result", Value::string(result))))
}

fn refresh(request: ReadRequest) -> ReadResponse {
    let object = read(&request.current_state);
    let new_state = match text(&object, "act") {
        "forget" => None,
        "hang" => loop {
            std::thread::park();
        },
        "show notes" => write(&with(
            &object,
            "result",
            Value::string(String::from_utf8_lossy(&request.private)),
        )),
        _ => write(&object),
    };
    ReadResponse { new_state, private: request.private, ..Default::default() }
}

fn upgrade(request: UpgradeRequest) -> UpgradeStateResponse {
    let mut object = parse(&request.raw.unwrap().json);
    if text(&object, "act") == "show upgrades" {
        object = with(&object, "result", Value::string(format!("from {}", request.version)));
    }
    UpgradeStateResponse { upgraded_state: write(&object), diagnostics: Vec::new() }
}

/// The id lists the types to find.
fn import(request: ImportRequest) -> ImportResponse {
    let state = write(&parse(br#"{"name":"found"}"#));
    let found = |name: &str| ImportedResource {
        type_name: name.into(),
        state: state.clone(),
        ..Default::default()
    };
    ImportResponse {
        imported_resources: request.id.split(',').map(found).collect(),
        ..Default::default()
    }
}

fn adopt(request: MoveRequest) -> MoveResponse {
    let from = format!("{} {}", request.source_provider_address, request.source_type_name);
    let object = with(&parse(&request.source_state.unwrap().json), "result", Value::string(from));
    MoveResponse { target_state: write(&object), ..Default::default() }
}

fn dispatch(path: &str, message: &[u8]) -> Option<Vec<u8>> {
    fn on<C: Call>(
        path: &str,
        message: &[u8],
        answer: fn(C::Request) -> C::Response,
    ) -> Option<Vec<u8>> {
        let is_called = path == C::METHOD.path(Protocol::V6);
        is_called.then(|| answer(C::Request::decode(message).unwrap()).encode_to_vec())
    }
    if path == SHUTDOWN_PATH {
        process::exit(0);
    }
    let described = on::<call::GetProviderSchema>(path, message, |_| describe());
    if described.is_some() || !IS_DESCRIBED.load(Ordering::Relaxed) {
        return described;
    }
    let stop = |_| {
        IS_STOPPED.store(true, Ordering::Relaxed);
        StopResponse::default()
    };
    on::<call::ValidateProviderConfig>(path, message, |_| Default::default())
        .or_else(|| on::<call::ValidateResourceConfig>(path, message, |_| Default::default()))
        .or_else(|| on::<call::ConfigureProvider>(path, message, |_| Default::default()))
        .or_else(|| on::<call::UpgradeResourceState>(path, message, upgrade))
        .or_else(|| on::<call::ReadResource>(path, message, refresh))
        .or_else(|| on::<call::PlanResourceChange>(path, message, plan))
        .or_else(|| on::<call::ApplyResourceChange>(path, message, apply))
        .or_else(|| on::<call::ImportResourceState>(path, message, import))
        .or_else(|| on::<call::MoveResourceState>(path, message, adopt))
        .or_else(|| on::<call::StopProvider>(path, message, stop))
}

/// A gRPC message is a flag, a length and the bytes. The status follows in a trailer.
async fn serve(
    request: Request<Incoming>,
) -> Result<Response<impl hyper::body::Body<Data = Bytes, Error = Infallible>>, hyper::Error> {
    let path = request.uri().path().to_owned();
    let frame = request.into_body().collect().await?.to_bytes();
    let answer = tokio::task::spawn_blocking(move || dispatch(&path, &frame[5..])).await.unwrap();
    let status = if answer.is_some() { tonic::Code::Ok } else { tonic::Code::Unimplemented };
    let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), (status as i32).into())]);
    let frame = answer.map(|it| [&[0][..], &(it.len() as u32).to_be_bytes(), &it].concat());
    let body = Full::from(frame.unwrap_or_default()).with_trailers(async { Some(Ok(trailers)) });
    Ok(Response::builder().header("content-type", "application/grpc").body(body).unwrap())
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let socket = std::path::Path::new(&env::var_os(SOCKET_DIR_VARIABLE).unwrap()).join("socket");
    let listener = tokio::net::UnixListener::bind(&socket).unwrap();
    eprintln!(r#"{{"@level":"info","@message":"scripted is listening"}}"#);
    println!("{}", Handshake { protocol: Protocol::V6, socket, certificate: String::new() });
    let (stream, _) = listener.accept().await.unwrap();
    let server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
    drop(server.serve_connection(TokioIo::new(stream), hyper::service::service_fn(serve)).await);
}
