mod diagnostics;
mod plan;
