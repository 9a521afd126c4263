//! A scheduler's node, for the commands that compare or mix this tree with the last release.
//!
//! It is built against both, so it uses only what the last release documents. It connects to `DATABASE_URL`, and shuts
//! down when its input ends.
//!
//! | Arguments | Does |
//! |---|---|
//! | `install` | Only makes the tables. |
//! | `ledger LINE` | Enqueues and books work: see [`ledger`]. |
//! | `timed HANDLER COUNT` | Times a handler that does nothing: see [`timed`]. |

mod clock;
mod ledger;
mod timed;

use std::{env, io};

use anyhow::bail;
use leader::ElectorFactory;

use self::clock::now;

fn main() -> anyhow::Result<()> {
    let url = env::var("DATABASE_URL")?;
    let arguments: Vec<_> = env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let runtime = tokio::runtime::Runtime::new()?;
    let factory = runtime.block_on(async {
        match arguments[..] {
            ["install"] => Ok(ElectorFactory::connect(&url).await?),
            ["ledger", line] => ledger::start(&url, line).await,
            ["timed", handler, count] => timed::start(&url, handler, count.parse()?).await,
            _ => bail!("unexpected arguments: {arguments:?}"),
        }
    })?;
    println!("ready {}", now());
    io::stdin().lines().for_each(drop);
    runtime.block_on(factory.shutdown());
    Ok(())
}
