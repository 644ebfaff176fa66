use std::env::consts;
use std::io::{Cursor, Write};
use std::path::PathBuf;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::{Project, Registry, Run};

/// This machine's `OS_ARCH`, by Go's names.
pub fn platform() -> String {
    let os = consts::OS.replace("macos", "darwin");
    format!("{os}_{}", consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64"))
}

/// A zip of one executable file.
pub fn zip_of(name: &str, contents: &[u8]) -> Vec<u8> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, options.unix_permissions(0o755)).unwrap();
    zip.write_all(contents).unwrap();
    zip.finish().unwrap().into_inner()
}

impl Project {
    /// Chooses the stock builds of the built-in providers, in a file above the root module.
    pub fn use_stock_builds(&self) -> &Self {
        let choose = |name| format!("[providers.\"hashicorp/{name}\"]\nbuiltin = false\n");
        let built_in = ["http", "local", "null", "random", "time", "tls"];
        self.write("../wardian.toml", built_in.map(choose).concat())
    }

    /// Writes a native provider's release, with a program for each `OS_ARCH`, and returns its path.
    pub fn write_native(&self, name: &str, version: &str, programs: &[(&str, &[u8])]) -> PathBuf {
        let dir = self.path(format!("dist-{name}-{version}"));
        for (platform, program) in programs {
            let zip = zip_of(&format!("terraform-provider-{name}_v{version}"), program);
            self.write(
                dir.join(format!("terraform-provider-{name}_{version}_{platform}.zip")),
                zip,
            );
        }
        dir
    }
}

impl Registry {
    /// Publishes the native provider `acme/NAME`.
    #[track_caller]
    pub fn publish_native(&self, name: &str, version: &str, programs: &[(&str, &[u8])]) -> Run {
        let dir = self.publisher.write_native(name, version, programs);
        self.publish(&dir, &format!("acme/{name}"), version)
    }
}
