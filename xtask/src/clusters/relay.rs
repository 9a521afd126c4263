//! Forwarders on loopback, which can part a member from the other members but not from clients.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

const POLL: Duration = Duration::from_millis(20);
/// Stands for a caller that has sent no signature.
const CLIENT: usize = usize::MAX;

/// Which members are cut off.
///
/// All callers share one address, so a member is known by its *signature*: text that only it sends.
#[derive(Debug, Default)]
pub(super) struct Network {
    /// By member. Any beyond the last member are of other callers that lose touch with one that is cut off.
    signatures: Vec<String>,
    cut_off: Mutex<BTreeSet<usize>>,
}

impl Network {
    pub(super) fn new(signatures: impl IntoIterator<Item = String>) -> Arc<Self> {
        Arc::new(Self { signatures: signatures.into_iter().collect(), cut_off: Mutex::default() })
    }

    pub(super) fn cut_off(&self) -> MutexGuard<'_, BTreeSet<usize>> {
        self.cut_off.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn signer(&self, bytes: &[u8]) -> usize {
        let text = String::from_utf8_lossy(bytes);
        self.signatures.iter().position(|signature| text.contains(signature)).unwrap_or(CLIENT)
    }

    fn parts(&self, caller: usize, member: usize) -> bool {
        caller != CLIENT && self.cut_off().iter().any(|&cut| cut == caller || cut == member)
    }
}

/// A port that passes connections on. Dropping it closes the port.
#[derive(Debug)]
pub(super) struct Relay {
    pub(super) port: u16,
    stopped: Arc<AtomicBool>,
}

impl Relay {
    /// Passes each connection to the next of `targets` that takes it. A target is a member and its port.
    pub(super) fn start(socket: TcpListener, targets: Vec<(usize, u16)>, network: &Arc<Network>) -> io::Result<Self> {
        let relay = Self { port: socket.local_addr()?.port(), stopped: Arc::default() };
        let (network, stopped) = (Arc::clone(network), Arc::clone(&relay.stopped));
        thread::spawn(move || {
            let mut turns = targets.iter().cycle();
            for near in socket.incoming().take_while(|_| !stopped.load(SeqCst)).flatten() {
                let connect = |&(member, port)| Some((member, TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()?));
                if let Some((member, far)) = turns.by_ref().take(targets.len()).find_map(connect) {
                    let (network, stopped) = (Arc::clone(&network), Arc::clone(&stopped));
                    let link = Link { near, far, caller: AtomicUsize::new(CLIENT), member, network, stopped };
                    thread::spawn(move || link.run());
                }
            }
        });
        Ok(relay)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.stopped.store(true, SeqCst);
        // Only a connection wakes a thread from `accept`.
        let _waker = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

struct Link {
    near: TcpStream,
    far: TcpStream,
    caller: AtomicUsize,
    member: usize,
    network: Arc<Network>,
    stopped: Arc<AtomicBool>,
}

impl Link {
    fn run(&self) {
        thread::scope(|scope| {
            scope.spawn(|| self.carry(&self.far, &self.near, |_| {}));
            self.carry(&self.near, &self.far, |bytes| {
                self.caller.fetch_min(self.network.signer(bytes), SeqCst);
            });
        });
    }

    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream, inspect: impl Fn(&[u8])) {
        let _ = to.set_nodelay(true);
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let length = match from.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read.unwrap_or(0),
            };
            inspect(&buffer[..length]);
            // As TCP does, this delivers late what it can't deliver now, a close included.
            while self.network.parts(self.caller.load(SeqCst), self.member) && !self.stopped.load(SeqCst) {
                thread::sleep(POLL);
            }
            if length == 0 || to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    }
}
