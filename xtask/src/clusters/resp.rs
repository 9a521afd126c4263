//! Enough of Redis's protocol to run one command. Unlike `redis-cli`, it gives up on a frozen server.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use anyhow::{Context, bail};

const TIMEOUT: Duration = Duration::from_secs(5);

/// Logs in and runs `command`. The reply has a line for each value, and none for nil.
pub(super) fn call(port: u16, password: &str, command: &[&str]) -> anyhow::Result<String> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    let mut stream = BufReader::new(stream);
    exchange(&mut stream, &["AUTH", password])?;
    exchange(&mut stream, command)
}

fn exchange(stream: &mut BufReader<TcpStream>, command: &[&str]) -> anyhow::Result<String> {
    let mut request = Vec::new();
    write!(request, "*{}\r\n", command.len())?;
    for word in command {
        write!(request, "${}\r\n{word}\r\n", word.len())?;
    }
    stream.get_mut().write_all(&request)?;
    let mut values = Vec::new();
    read(stream, &mut values)?;
    Ok(values.join("\n"))
}

fn read(stream: &mut impl BufRead, values: &mut Vec<String>) -> anyhow::Result<()> {
    let mut line = String::new();
    stream.read_line(&mut line)?;
    match line.trim_end().split_at_checked(1).context("the server closed the connection")? {
        ("+" | ":", value) => values.push(value.to_owned()),
        ("$" | "*", "-1") => {}
        ("$", length) => {
            let mut bytes = vec![0; length.parse()?];
            stream.read_exact(&mut bytes)?;
            stream.read_line(&mut String::new())?;
            values.push(String::from_utf8_lossy(&bytes).into_owned());
        }
        ("*", count) => (0..count.parse::<usize>()?).try_for_each(|_| read(stream, values))?,
        (_, error) => bail!("{error}"),
    }
    Ok(())
}
