//! Logging in to one server.

use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ClientTlsConfig, ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo,
    TlsCertificates,
};

use super::codes::classify;
use crate::error::Error;
use crate::store::records::{Endpoint, Login, Tls};

/// How to log in, wherever that is.
#[derive(Clone)]
pub(super) struct Access {
    pub(super) login: Option<Login>,
    pub(super) tls: Option<Tls>,
    pub(super) database: u32,
}

impl Access {
    pub(super) fn client(&self, endpoint: &Endpoint) -> Result<Client, Error> {
        let Endpoint { host, port } = endpoint.clone();
        let address = match self.tls {
            Some(_) => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
            None => ConnectionAddr::Tcp(host, port),
        };
        let mut settings = RedisConnectionInfo::default().set_db(self.database.into()).set_skip_set_lib_name();
        if let Some(Login { user, password }) = &self.login {
            settings = match (&**user, &**password) {
                // As `redis-cli` reads it.
                (password, "") | ("", password) => settings.set_password(password),
                _ => settings.set_username(user).set_password(password),
            };
        }
        let info = address.into_connection_info().map_err(classify)?.set_redis_settings(settings);
        let info = info.set_tcp_settings(redis::io::tcp::TcpSettings::default().set_nodelay(true));
        let client = match self.tls.clone() {
            Some(Tls { roots, identity }) => {
                let client_tls = identity.map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key });
                Client::build_with_tls(info, TlsCertificates { client_tls, root_cert: roots })
            }
            None => Client::open(info),
        };
        client.map_err(|error| Error::invalid("the files for TLS can't be used").caused_by(error))
    }

    pub(super) async fn connect(&self, endpoint: &Endpoint) -> Result<MultiplexedConnection, Error> {
        // Each call has a deadline of its own.
        let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        self.client(endpoint)?.get_multiplexed_async_connection_with_config(&config).await.map_err(classify)
    }
}
