//! The registry's API. The same tests run on SQLite and the disk, in `black_box`, and on two
//! replicas with PostgreSQL and S3, in `interop`: each defines its own `deployment()`.

mod access;
mod durability;
mod guard;
mod jobs;
mod lifecycle;
mod openapi;
mod pages;
mod roles;
pub mod sessions;
mod stock;
pub mod support;
mod webhooks;
