//! Reading a password.

use std::io::{self, BufRead, IsTerminal, Read};

use crate::output::Failure;

/// More than any password that the library takes.
const MAX_LINE: u64 = 4_096;

/// Asks twice at a terminal, or else takes the first line of standard input.
pub(crate) fn password() -> Result<String, Failure> {
    let unreadable = |error| Failure::input(format!("could not read the password: {error}"));
    if !io::stdin().is_terminal() {
        let mut line = String::new();
        io::stdin().lock().take(MAX_LINE).read_line(&mut line).map_err(unreadable)?;
        return Ok(line.lines().next().unwrap_or_default().to_owned());
    }
    let password = rpassword::prompt_password("Password: ").map_err(unreadable)?;
    if rpassword::prompt_password("Once more: ").map_err(unreadable)? != password {
        return Err(Failure::input("the two passwords differ"));
    }
    Ok(password)
}
