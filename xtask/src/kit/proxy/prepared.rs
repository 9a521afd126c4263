//! Follows the prepared statements of one connection to PostgreSQL or MySQL, so that needles meet their executions.

use std::collections::HashMap;

const MYSQL_PREPARE: u8 = 0x16;
const MYSQL_EXECUTE: u8 = 0x17;

#[derive(Debug, Default)]
pub(super) struct Prepared {
    /// Known by who speaks first, which with MySQL is the server.
    is_mysql: Option<bool>,
    /// By name or number.
    texts: HashMap<Vec<u8>, Vec<u8>>,
    /// One that MySQL has yet to give a number.
    unnumbered: Option<Vec<u8>>,
}

impl Prepared {
    /// What to look for needles in: nothing if the request only prepares, and its SQL as well if it executes.
    pub(super) fn expand(&mut self, request: &[u8]) -> Vec<u8> {
        let is_mysql = *self.is_mysql.get_or_insert(false);
        let executed =
            match (postgres_message(request).filter(|_| !is_mysql), mysql_packet(request).filter(|_| is_mysql)) {
                (Some((b'P', mut fields)), _) => {
                    self.texts.extend(fields.next().map(<[u8]>::to_vec).zip(fields.next().map(<[u8]>::to_vec)));
                    return Vec::new();
                }
                // The portal's name comes first.
                (Some((b'B', mut fields)), _) => fields.nth(1),
                (_, Some([MYSQL_PREPARE, text @ ..])) => {
                    self.unnumbered = Some(text.to_vec());
                    return Vec::new();
                }
                (_, Some([MYSQL_EXECUTE, rest @ ..])) => rest.get(..4),
                _ => None,
            };
        [executed.and_then(|name| self.texts.get(name)).map_or(&[][..], Vec::as_slice), request].concat()
    }

    pub(super) fn hear(&mut self, reply: &[u8]) {
        self.is_mysql.get_or_insert(true);
        if let (Some(text), Some([0, number @ ..])) = (self.unnumbered.take(), reply.get(4..9)) {
            self.texts.insert(number.to_vec(), text);
        }
    }
}

/// The type of the first message, and its body, split at each NUL.
fn postgres_message(request: &[u8]) -> Option<(u8, impl Iterator<Item = &[u8]>)> {
    let (&[kind, ref length @ ..], rest) = request.split_first_chunk::<5>()?;
    let body = rest.get(..(u32::from_be_bytes(*length) as usize).checked_sub(4)?)?;
    Some((kind, body.split(|byte| *byte == 0)))
}

/// The body of the packet that begins a command.
fn mysql_packet(request: &[u8]) -> Option<&[u8]> {
    let (header, rest) = request.split_first_chunk::<4>()?;
    rest.get(..u32::from_le_bytes(*header) as usize)
}
