//! The `leader` command: a thin face on [`leader::admin`].

mod args;
mod change;
mod connect;
mod detail;
mod filters;
mod listing;
mod output;
mod password;
mod rows;
mod setup;
mod status;
mod table;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use self::args::{Cli, Command, Globals};
use self::output::{Failure, Report};

fn main() -> ExitCode {
    match Cli::try_parse() {
        Ok(Cli { command, globals }) => output::finish(leader::block_on(run(command, &globals)), &globals),
        Err(usage) => output::usage(&usage),
    }
}

async fn run(command: Command, globals: &Globals) -> Result<Report, Failure> {
    match command {
        Command::Status { check } => status::status(check, globals).await,
        Command::List(listing) => listing::list(listing, globals).await,
        Command::Change(change) => change::apply(change, globals).await,
        Command::Shards { resize: None } => listing::shards(globals).await,
        Command::Shards { resize: Some(resize) } => change::resize(resize, globals).await,
        Command::Users { change: None, paging } => listing::users(&paging, globals).await,
        Command::Users { change: Some(change), .. } => change::user(change, globals).await,
        Command::Migrate => setup::migrate(globals).await,
        Command::Schema { dialect, from } => setup::schema(dialect, from, globals).await,
        Command::Doctor => setup::doctor(globals).await,
    }
}
