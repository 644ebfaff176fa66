//! The wasmtime engine, and turning bytes into something that can be instantiated.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker};

use crate::cache::{self, Code};
use crate::session::Session;
use crate::{codegen, text, wasi, wit};

/// Guests run on the caller's stack, so a calling thread needs this much to spare.
pub const STACK_BYTES: usize = 512 << 10;

const MAX_COMPONENT_BYTES: usize = 128 << 20;

/// How often a running guest is paused to have its time checked.
const TICK: Duration = Duration::from_millis(25);

const COMPONENT_HEADER: &[u8] = b"\0asm\x0d\0\x01\0";

pub struct Runtime {
    cache_dir: Option<PathBuf>,
    linker: OnceLock<Result<Linker<Session>, String>>,
}

impl Runtime {
    pub fn new(cache_dir: Option<PathBuf>) -> Self {
        Self { cache_dir, linker: OnceLock::new() }
    }

    /// Compiles and links a component. An error continues "It is not a provider:".
    pub fn load(&self, code: &Code) -> Result<wit::ProviderPre<Session>, String> {
        if !code.bytes.starts_with(b"\0asm") {
            return Err("it is not WebAssembly".into());
        } else if !code.bytes.starts_with(COMPONENT_HEADER) {
            return Err("it is a core WebAssembly module, and has to be made a component".into());
        } else if code.bytes.len() > MAX_COMPONENT_BYTES {
            return Err(format!("it is larger than {} MB", MAX_COMPONENT_BYTES >> 20));
        }
        let explain = |what: &str, error: wasmtime::Error| {
            format!("{what} ({})", text::clean(&format!("{error:#}")))
        };
        let linker = self.linker.get_or_init(|| {
            start().map_err(|error| explain("WebAssembly cannot run on this machine", error))
        });
        let linker = linker.as_ref()?;
        let component = cache::load(linker.engine(), self.cache_dir.as_deref(), code)
            .map_err(|error| explain("it is not a valid component", error))?;
        // Linking all of WASI takes longer than the rest of a start, and few guests need it.
        let linked = (linker.instantiate_pre(&component))
            .or_else(|_| wasi::with_everything(linker)?.instantiate_pre(&component))
            .map_err(|error| explain("it imports something that Wardian does not offer", error))?;
        wit::ProviderPre::new(linked)
            .map_err(|error| explain("it does not export wardian:provider 0.1", error))
    }
}

fn start() -> wasmtime::Result<Linker<Session>> {
    let engine = Engine::new(codegen::config().max_wasm_stack(STACK_BYTES))?;

    let ticking = engine.weak();
    thread::Builder::new().name("sandbox clock".into()).stack_size(64 << 10).spawn(move || {
        while ticking.upgrade().map(|engine| engine.increment_epoch()).is_some() {
            thread::sleep(TICK);
        }
    })?;

    let mut linker = Linker::new(&engine);
    wit::Provider::add_to_linker::<_, HasSelf<_>>(&mut linker, |session| session)?;
    wasi::add_essentials(&mut linker)?;
    Ok(linker)
}
