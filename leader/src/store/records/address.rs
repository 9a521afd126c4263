//! URLs with several hosts. No message repeats any part of one, since a misplaced password could be anywhere in it.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

use crate::error::Error;

/// `SCHEME://[USER:PASSWORD@]HOST[:PORT][,HOST[:PORT]..][/PATH][?OPTION=VALUE&..]`
pub(crate) struct Address {
    pub(crate) login: Option<Login>,
    pub(crate) hosts: String,
    pub(crate) path: Vec<String>,
    options: Vec<(String, String)>,
    /// The options that have been asked for.
    known: Vec<&'static str>,
}

#[derive(Clone)]
pub(crate) struct Login {
    pub(crate) user: String,
    pub(crate) password: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Endpoint {
    pub(crate) host: String,
    pub(crate) port: u16,
}

/// The contents of PEM files.
#[derive(Clone)]
pub(crate) struct Tls {
    /// Without them, the system's are trusted.
    pub(crate) roots: Option<Vec<u8>>,
    /// The client's certificate and key.
    pub(crate) identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Address {
    /// Takes what follows `://`.
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let (text, query) = text.split_once('?').unwrap_or((text, ""));
        let (authority, path) = text.split_once('/').unwrap_or((text, ""));
        if text.contains('#') || path.contains('@') || query.split(['=', '&']).next().is_some_and(|q| q.contains('@')) {
            return Err(Error::invalid("the URL can't be read; in a password, write / ? and # as %2F %3F and %23"));
        }
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let option = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            Ok((name.trim().to_ascii_lowercase().replace('-', "_"), decode(value)?))
        };
        Ok(Self {
            login: if login.is_empty() {
                None
            } else {
                Some(Login { user: decode(user)?, password: decode(password)? })
            },
            hosts: decode(hosts)?,
            path: path.split('/').filter(|part| !part.is_empty()).map(decode).collect::<Result<_, _>>()?,
            options: query.split('&').filter(|pair| !pair.is_empty()).map(option).collect::<Result<_, Error>>()?,
            known: Vec::new(),
        })
    }

    /// The hosts, each once. There is at least one.
    pub(crate) fn endpoints(&self, default_port: u16) -> Result<Vec<Endpoint>, Error> {
        let mut endpoints = Vec::new();
        for text in self.hosts.split(',') {
            let endpoint = Endpoint::parse(text.trim(), default_port);
            let endpoint = endpoint.ok_or_else(|| Error::invalid("each host in the URL must be HOST or HOST:PORT"))?;
            if !endpoints.contains(&endpoint) {
                endpoints.push(endpoint);
            }
        }
        Ok(endpoints)
    }

    /// Takes an option out.
    pub(crate) fn option(&mut self, name: &'static str) -> Option<String> {
        self.known.push(name);
        self.options.extract_if(.., |(given, _)| given == name).last().map(|(_, value)| value)
    }

    pub(crate) fn number(&mut self, name: &'static str) -> Result<Option<u32>, Error> {
        let invalid = |_| Error::invalid(format!("`{name}` in the URL must be a whole number"));
        self.option(name).map(|text| text.trim().parse().map_err(invalid)).transpose()
    }

    /// Reads the files that the options name. Naming any asks for TLS, as the scheme may have.
    pub(crate) fn tls(&mut self, is_asked_for: bool) -> Result<Option<Tls>, Error> {
        let roots = self.file("sslrootcert")?;
        let identity = match (self.file("sslcert")?, self.file("sslkey")?) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => return Err(Error::invalid("the URL needs both `sslcert` and `sslkey`, or neither")),
        };
        Ok((is_asked_for || roots.is_some() || identity.is_some()).then_some(Tls { roots, identity }))
    }

    fn file(&mut self, name: &'static str) -> Result<Option<Vec<u8>>, Error> {
        let unreadable = |error| Error::invalid(format!("the file that `{name}` names can't be read")).caused_by(error);
        self.option(name).map(|path| std::fs::read(PathBuf::from(path)).map_err(unreadable)).transpose()
    }

    /// Refuses the options that were not taken out.
    pub(crate) fn finish(&self) -> Result<(), Error> {
        if self.options.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(format!("the URL has an unknown option; this store takes: {}", self.known.join(", "))))
    }
}

fn decode(text: &str) -> Result<String, Error> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(Into::into).map_err(|_| Error::invalid("the URL has a % escape that is not UTF-8"))
}

impl Endpoint {
    fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (text, default_port),
        };
        let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '_');
        let host = match host.strip_prefix('[') {
            Some(inside) => inside.strip_suffix(']')?.parse::<std::net::Ipv6Addr>().ok()?.to_string(),
            None => (!host.is_empty() && host.chars().all(is_name)).then(|| host.to_ascii_lowercase())?,
        };
        Some(Self { host, port })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_its_login_hosts_path_and_options() {
        let mut address = Address::parse("app:p%2Fs@s:x@One, two:7,[::1]:8,one/main/2/?Max-Silence=5s").unwrap();
        let login = address.login.clone().unwrap();
        assert_eq!((&*login.user, &*login.password), ("app", "p/s@s:x"));
        let endpoints: Vec<_> = address.endpoints(6).unwrap().iter().map(Endpoint::to_string).collect();
        assert_eq!(endpoints, ["one:6", "two:7", "[::1]:8"]);
        assert_eq!(address.path, ["main", "2"]);
        assert_eq!(address.option("max_silence").as_deref(), Some("5s"));
        address.finish().unwrap();
    }

    #[test]
    fn no_refusal_repeats_a_misplaced_password() {
        for url in ["a:se/cret@h", "a:12?cret@h", "a:se#cret@h", "a:cret", "h?cret=1", "h?sslcert=cret", "a:%ffcret@h"]
        {
            let check = |mut address: Address| address.endpoints(1).and(address.tls(false)).and(address.finish());
            let error = Address::parse(url).and_then(check).unwrap_err();
            assert!(!error.to_string().contains("cret"), "{error}");
        }
    }
}
