//! Black-box tests of the binaries.
