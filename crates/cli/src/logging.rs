//! `TF_LOG` and `TF_LOG_PATH`.

use std::env;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

use crate::failure::{Failure, OrFail};

pub fn start() -> Result<(), Failure> {
    let setting = env::var("TF_LOG").unwrap_or_default();
    if setting.is_empty() || setting.eq_ignore_ascii_case("off") {
        return Ok(());
    }
    // As in Terraform, any other word means everything.
    let level = setting.parse().ok().filter(|_| setting.len() > 1).unwrap_or(Level::TRACE);
    let writer = match env::var_os("TF_LOG_PATH").filter(|path| !path.is_empty()) {
        None => BoxMakeWriter::new(std::io::stderr),
        Some(path) => {
            let file = File::options().create(true).append(true).mode(0o600).open(&path);
            let path = Path::new(&path).display();
            BoxMakeWriter::new(file.or_fail(format_args!("Cannot open the log file {path}"))?)
        }
    };
    // Libraries are left out: they may log headers and values that hold secrets.
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(writer))
        .with(Targets::new().with_target("wardian", level))
        .init();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "Wardian started");
    Ok(())
}
