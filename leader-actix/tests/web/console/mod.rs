//! The admin console and its API.

mod browser;
mod csrf;
mod mounting;
mod pages;
mod roles;
mod sessions;
mod table;
