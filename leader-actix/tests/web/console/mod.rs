//! The admin console and its API.

mod browser;
mod chromium;
mod csrf;
mod mounting;
mod pages;
mod roles;
mod sessions;
mod table;
mod webdriver;
