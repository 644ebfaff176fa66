//! The settings that shape compiled code. The build script compiles the built-ins with them too.

use wasmtime::Config;

pub fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true);
    // Components are stripped, so a backtrace says nothing, and these tables slow loading down.
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    config.native_unwind_info(false);
    config
}
