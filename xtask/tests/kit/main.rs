//! Checks that the kit does what it says. A fault that never happened would let other tests pass for nothing.

mod clusters;
mod database;
mod process;
mod proxy;
mod server;
