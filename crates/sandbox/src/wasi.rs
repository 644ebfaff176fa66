//! WASI 0.2 for guests: a clock and randomness that work, and the rest holding nothing.

use std::time::SystemTime;

use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::io::poll;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::session::{Exceeded, Session};

/// The release that wasmtime-wasi defines. It serves imports of any 0.2 release.
const VERSION: &str = "0.2.12";

type Store<'a> = StoreContextMut<'a, Session>;

/// The state of wasmtime-wasi, made when a guest first calls it.
pub struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
}

impl WasiView for Session {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(|| {
            let mut context = WasiCtx::builder();
            context.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
            Box::new(Wasi { context: context.build(), table: ResourceTable::new() })
        });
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

    // These are the only calls that can block, so they count against the waiting limit.
    let mut io = linker.instance(&format!("wasi:io/poll@{VERSION}"))?;
    io.func_wrap("poll", |mut store: Store<'_>, (pollables,): (Vec<Resource<DynPollable>>,)| {
        Ok((poll_within_limit(store.data_mut(), pollables)?,))
    })?;
    io.func_wrap("[method]pollable.block", |mut store: Store<'_>, (pollable,)| {
        poll_within_limit(store.data_mut(), vec![pollable]).map(drop)
    })?;
    Ok(linker)
}

fn poll_within_limit(
    session: &mut Session,
    pollables: Vec<Resource<DynPollable>>,
) -> Result<Vec<u32>> {
    let ready = session.wait(|session, allowed| {
        wasmtime_wasi::runtime::in_tokio(async {
            tokio::time::timeout(allowed, poll::Host::poll(session.ctx().table, pollables)).await
        })
    })?;
    ready.map_err(|_| Exceeded::Wait)?
}
