//! Killed runs, lost machines, failing backends and stuck locks.

mod cases;
mod operator;
mod seeded;
mod servers;
mod site;
