//! HCL text to syntax trees, with diagnostics and formatting.
