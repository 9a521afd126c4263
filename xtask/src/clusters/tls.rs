use super::process::Process;

/// What a server needs to speak TLS, as PEM text.
#[derive(Clone, Copy)]
#[expect(missing_debug_implementations, reason = "it holds a private key")]
pub struct Tls<'a> {
    /// The server's certificate.
    pub certificate: &'a str,
    /// The server's private key.
    pub key: &'a str,
    /// If set, clients must show a certificate from this authority. etcd also shows its own certificate to itself.
    pub client_authority: Option<&'a str>,
}

/// Where [`Tls`] was written.
pub(super) struct TlsFiles {
    pub(super) certificate: String,
    pub(super) key: String,
    pub(super) client_authority: Option<String>,
}

impl Tls<'_> {
    pub(super) fn write(self, process: &Process) -> anyhow::Result<TlsFiles> {
        Ok(TlsFiles {
            certificate: process.put_file("server.crt", self.certificate)?,
            key: process.put_file("server.key", self.key)?,
            client_authority: self.client_authority.map(|pem| process.put_file("clients.crt", pem)).transpose()?,
        })
    }
}
