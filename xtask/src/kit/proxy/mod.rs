mod link;
mod listener;
mod network;
mod prepared;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use url::Url;

use self::link::{Link, Network};
use self::listener::Listener;
use self::network::Fault;
use super::lock;
use crate::random;

/// A loopback TCP proxy to one database, which breaks on demand. Dropping it closes every connection.
///
/// It runs on threads of its own, so it works while the test's runtime is blocked. A change is in force when the
/// method returns.
///
/// A *needle* is looked for in a request's bytes. One in the SQL of a prepared statement hits its execution, not its
/// preparation.
#[derive(Debug)]
pub struct Proxy {
    url: Url,
    address: SocketAddr,
    upstream: SocketAddr,
    network: Arc<Mutex<Network>>,
    listener: Mutex<Option<Listener>>,
}

impl Proxy {
    pub(super) fn start(mut url: Url) -> Self {
        // TLS would hide the needles. Both drivers take this key, but spell its value differently.
        let (port, query) =
            if url.scheme().starts_with("postgres") { (5432, "sslmode=disable") } else { (3306, "sslmode=disabled") };
        url.set_query(Some(query));
        Self::listen(url, Some(port))
    }

    /// Starts a proxy to the one host and port in a URL of any scheme.
    pub fn in_front_of(url: &str) -> Self {
        Self::listen(url.parse().expect("it should be a URL with one host"), None)
    }

    fn listen(mut url: Url, default_port: Option<u16>) -> Self {
        let upstream = url.socket_addrs(|| default_port).expect("the server's host should resolve")[0];
        let socket = random::listener().expect("loopback should have a free port");
        let address = socket.local_addr().expect("it is bound");
        url.set_ip_host(address.ip()).and_then(|()| url.set_port(Some(address.port()))).expect("it has a host");

        let network = Arc::new(Mutex::new(Network::new()));
        let listener = Mutex::new(Some(Listener::start(socket, upstream, Arc::clone(&network))));
        Self { url, address, upstream, network, listener }
    }

    /// The server's URL through this proxy. For an SQL database, TLS is off.
    pub fn url(&self) -> String {
        self.url.to_string()
    }

    /// Ends [`swallow`](Self::swallow), [`refuse`](Self::refuse), [`delay`](Self::delay) and
    /// [`throttle`](Self::throttle).
    ///
    /// Hung connections stay hung, and pending faults stay pending.
    pub fn pass(&self) {
        let mut network = lock(&self.network);
        network.swallowing = false;
        network.delay = Duration::ZERO;
        network.time_per_byte = Duration::ZERO;
        drop(network);
        lock(&self.listener)
            .get_or_insert_with(|| Listener::resume(self.address, self.upstream, Arc::clone(&self.network)));
    }

    /// Makes every connection, old or new, silently carry nothing.
    ///
    /// After [`pass`](Self::pass), those that sat idle work again. Those that lost bytes stay silent, as their stream
    /// has a hole in it, but each end then learns if the other has closed.
    pub fn swallow(&self) {
        lock(&self.network).swallowing = true;
    }

    /// Silences the open connections for good, while new ones work. Neither end learns if the other closes.
    pub fn hang_open_connections(&self) {
        lock(&self.network).links().for_each(Link::hang);
    }

    /// Closes the open connections and the port, as a server that is down does.
    pub fn refuse(&self) {
        *lock(&self.listener) = None;
        self.reset_open_connections();
    }

    /// Closes the open connections at both ends, hung ones included.
    pub fn reset_open_connections(&self) {
        lock(&self.network).links().for_each(Link::close);
    }

    /// Holds up each request and each reply, so that a round trip takes at least twice `one_way`.
    pub fn delay(&self, one_way: Duration) {
        lock(&self.network).delay = one_way;
    }

    /// Limits each direction of each connection to this rate, which must not be zero.
    pub fn throttle(&self, bytes_per_second: u32) {
        lock(&self.network).time_per_byte = Duration::from_secs(1) / bytes_per_second;
    }

    /// Once: the next request with this needle reaches the server, its reply is dropped, and the connection closes.
    pub fn lose_reply_to(&self, needle: &str) {
        lock(&self.network).arm(needle, Fault::LoseReply);
    }

    /// Once: the next request with this needle reaches the server, and only the client's end closes. So the client can
    /// ask again while the server is still at work on it.
    pub fn cut_off_after(&self, needle: &str) {
        lock(&self.network).arm(needle, Fault::CutOff);
    }

    /// Once: the next request with this needle is dropped, and the connection closes.
    pub fn lose_request(&self, needle: &str) {
        lock(&self.network).arm(needle, Fault::LoseRequest);
    }

    /// Once: the next request with this needle reaches the server, and then the connection hangs.
    pub fn hang_after(&self, needle: &str) {
        lock(&self.network).arm(needle, Fault::Hang);
    }

    /// Once: the next request with this needle reaches the server late, even if its sender has given up by then.
    pub fn hold_request(&self, needle: &str, time: Duration) {
        lock(&self.network).arm(needle, Fault::Hold(time));
    }

    /// How many one-off faults have not met their needle yet. A test should see this reach zero.
    pub fn faults_pending(&self) -> usize {
        lock(&self.network).faults_pending()
    }

    /// How many times, over all connections, a client has begun to speak: first, or after hearing from the server.
    pub fn round_trips(&self) -> u64 {
        lock(&self.network).round_trips
    }

    /// How many statements clients have sent in scripts, told apart by semicolons.
    ///
    /// One that has a semicolon in its data, or that arrives in two reads, counts more than once.
    pub fn statements(&self) -> usize {
        lock(&self.network).statements
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.refuse();
    }
}
