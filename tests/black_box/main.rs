//! Tests through the real binaries, with a module for each topic.
