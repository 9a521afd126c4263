use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use super::link::{Link, Network};
use crate::kit::wait;

/// The thread that accepts connections. Dropping it closes the port.
#[derive(Debug)]
pub(super) struct Listener {
    address: SocketAddr,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Listener {
    pub(super) fn start(socket: TcpListener, upstream: SocketAddr, network: Arc<Mutex<Network>>) -> Self {
        let address = socket.local_addr().expect("it is bound");
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let thread = thread::spawn(move || {
            for client in socket.incoming().take_while(|_| !stopped.load(Ordering::SeqCst)).flatten() {
                // If the server is down, dropping the client tells it so.
                if let Ok(server) = TcpStream::connect(upstream) {
                    Link::start(client, server, &network);
                }
            }
        });
        Self { address, stop, thread: Some(thread) }
    }

    /// Listens again where an earlier listener did.
    pub(super) fn resume(address: SocketAddr, upstream: SocketAddr, network: Arc<Mutex<Network>>) -> Self {
        // A child process that another test is just starting can hold the old socket for a moment.
        let socket = wait::blocking("the proxy's port to come free", || match TcpListener::bind(address) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => None,
            bound => Some(bound.expect("the proxy should get its port back")),
        });
        Self::start(socket, upstream, network)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::SeqCst);
        // Only a connection wakes a thread from `accept`. If this one fails, another has woken it already.
        let _waker = TcpStream::connect(self.address);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
