//! WASI 0.2 for guests: a clock, randomness and granted variables. The rest holds nothing.

use std::time::SystemTime;

use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::io::poll;
use wasmtime_wasi::p2::bindings::io::streams::{self, HostOutputStream};
use wasmtime_wasi::p2::{DynOutputStream, DynPollable, StreamResult};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::WasiHttpCtx;

use crate::session::{Exceeded, Session};

/// The release that wasmtime-wasi defines. It serves imports of any 0.2 release.
const VERSION: &str = "0.2.12";

/// A handle can hold a quarter of a megabyte of the host's memory, in headers or a body.
pub const MAX_HANDLES: usize = 1024;

type Stream = Resource<DynOutputStream>;
type Store<'a> = StoreContextMut<'a, Session>;

/// The state of wasmtime-wasi, made when a guest first calls it.
pub struct Wasi {
    context: WasiCtx,
    pub http: WasiHttpCtx,
    pub table: ResourceTable,
}

impl Default for Wasi {
    fn default() -> Self {
        let (mut context, mut table) = (WasiCtx::builder(), ResourceTable::new());
        context.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        table.set_max_capacity(MAX_HANDLES);
        Self { context: context.build(), http: WasiHttpCtx::new(), table }
    }
}

impl WasiView for Session {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_default();
        WasiCtxView { ctx: &mut wasi.context, table: &mut wasi.table }
    }
}

/// The two WASI functions that the SDK uses.
pub fn add_essentials(linker: &mut Linker<Session>) -> Result<()> {
    let mut clock = linker.instance(&format!("wasi:clocks/wall-clock@{VERSION}"))?;
    clock.func_wrap("now", |_, (): ()| {
        let now = SystemTime::UNIX_EPOCH.elapsed()?;
        Ok((Datetime { seconds: now.as_secs(), nanoseconds: now.subsec_nanos() },))
    })?;
    let mut random = linker.instance(&format!("wasi:random/random@{VERSION}"))?;
    random.func_wrap("get-random-bytes", |store: Store<'_>, (length,): (u64,)| {
        if length > store.data().principal.limits.memory as u64 {
            return Err(Exceeded::Memory.into());
        }
        let mut bytes = vec![0; length as usize];
        getrandom::fill(&mut bytes).map_err(wasmtime::Error::msg)?;
        Ok((bytes,))
    })
}

/// Adds all that a language's standard library expects to find.
pub fn with_everything(essentials: &Linker<Session>) -> Result<Linker<Session>> {
    let mut linker = essentials.clone();
    wasmtime_wasi::p2::add_to_linker_sync(linker.allow_shadowing(true))?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_sync(&mut linker)?;

    let mut environment = linker.instance(&format!("wasi:cli/environment@{VERSION}"))?;
    environment.func_wrap("get-environment", |store: Store<'_>, (): ()| {
        Ok((store.data().environment(),))
    })?;

    // These are the only calls that can block, since a response is whole before a guest has it,
    // and so they count against the waiting limit.
    let mut io = linker.instance(&format!("wasi:io/poll@{VERSION}"))?;
    io.func_wrap("poll", |mut store: Store<'_>, (pollables,): (Vec<Resource<DynPollable>>,)| {
        Ok((poll_within_limit(store.data_mut(), pollables)?,))
    })?;
    io.func_wrap("[method]pollable.block", |mut store: Store<'_>, (pollable,)| {
        poll_within_limit(store.data_mut(), vec![pollable]).map(drop)
    })?;
    let mut io = linker.instance(&format!("wasi:io/streams@{VERSION}"))?;
    let name = |method| format!("[method]output-stream.blocking-{method}");
    io.func_wrap(&name("flush"), |store: Store<'_>, (stream,): (Stream,)| {
        write_within_limit(store, async |table| table.blocking_flush(stream).await)
    })?;
    io.func_wrap(&name("write-and-flush"), |store: Store<'_>, (stream, bytes): (Stream, _)| {
        write_within_limit(store, async |table| table.blocking_write_and_flush(stream, bytes).await)
    })?;
    io.func_wrap(&name("write-zeroes-and-flush"), |store: Store<'_>, (to, count): (Stream, _)| {
        write_within_limit(store, async |it| it.blocking_write_zeroes_and_flush(to, count).await)
    })?;
    io.func_wrap(&name("splice"), |store: Store<'_>, (to, from, count): (Stream, _, _)| {
        write_within_limit(store, async |table| table.blocking_splice(to, from, count).await)
    })?;
    Ok(linker)
}

fn within_limit<T>(
    session: &mut Session,
    block: impl AsyncFnOnce(&mut ResourceTable) -> T,
) -> Result<T, Exceeded> {
    let finished = session.wait(|session, allowed| {
        wasmtime_wasi::runtime::in_tokio(async {
            tokio::time::timeout(allowed, block(session.ctx().table)).await
        })
    })?;
    finished.map_err(|_| Exceeded::Wait)
}

fn poll_within_limit(
    session: &mut Session,
    pollables: Vec<Resource<DynPollable>>,
) -> Result<Vec<u32>> {
    within_limit(session, async |table| poll::Host::poll(table, pollables).await)?
}

fn write_within_limit<T>(
    mut store: Store<'_>,
    write: impl AsyncFnOnce(&mut ResourceTable) -> StreamResult<T>,
) -> Result<(Result<T, streams::StreamError>,)> {
    let session = store.data_mut();
    Ok((match within_limit(session, write)? {
        Ok(written) => Ok(written),
        Err(error) => Err(streams::Host::convert_stream_error(session.ctx().table, error)?),
    },))
}
