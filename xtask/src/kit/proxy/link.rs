use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::network::{self, Fault};
use super::prepared::Prepared;
use crate::kit::{lock, wait};

pub(super) type Network = network::Network<Link>;

/// One proxied connection, with a thread for each direction.
///
/// Whoever needs both locks takes the network's first.
#[derive(Debug)]
pub(super) struct Link {
    client: TcpStream,
    server: TcpStream,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    health: Health,
    /// What the client has said since the server last spoke. A needle may straddle two reads.
    request: Vec<u8>,
    prepared: Prepared,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Health {
    #[default]
    Sound,
    /// Closes as soon as the server answers, which shows that it has done the work.
    LosingReply,
    /// Has lost bytes, so carries no more of them, but still passes on a close.
    Torn,
    /// Carries nothing, not even a close.
    Hung,
    Closed,
}

#[derive(Clone, Copy)]
enum Speaker {
    Client,
    Server,
}

enum Verdict {
    Forward,
    ForwardAfter(Duration),
    ForwardAndHangUp,
    Discard,
    Close,
}

impl Link {
    pub(super) fn start(client: TcpStream, server: TcpStream, network: &Arc<Mutex<Network>>) {
        // Nagle's algorithm would add stalls that no test asked for.
        let _ = (client.set_nodelay(true), server.set_nodelay(true));
        let link = Arc::new(Self { client, server, state: Mutex::default() });
        lock(network).add(Arc::clone(&link), Self::is_closed);
        for speaker in [Speaker::Client, Speaker::Server] {
            let (link, network) = (Arc::clone(&link), Arc::clone(network));
            thread::spawn(move || link.relay(speaker, &network));
        }
    }

    pub(super) fn hang(&self) {
        let mut state = lock(&self.state);
        if state.health != Health::Closed {
            state.health = Health::Hung;
        }
    }

    pub(super) fn close(&self) {
        lock(&self.state).health = Health::Closed;
        let _ = (self.client.shutdown(Shutdown::Both), self.server.shutdown(Shutdown::Both));
    }

    pub(super) fn is_closed(&self) -> bool {
        self.health() == Health::Closed
    }

    fn health(&self) -> Health {
        lock(&self.state).health
    }

    fn relay(&self, speaker: Speaker, network: &Mutex<Network>) {
        let (from, mut to) = match speaker {
            Speaker::Client => (&self.client, &self.server),
            Speaker::Server => (&self.server, &self.client),
        };
        let mut buffer = vec![0; 64 * 1024];
        while let Some(bytes) = read(from, &mut buffer) {
            let transit = lock(network).transit(bytes);
            thread::sleep(transit);
            let verdict = {
                let mut network = lock(network);
                lock(&self.state).judge(speaker, bytes, &mut network)
            };
            match verdict {
                Verdict::Forward | Verdict::ForwardAndHangUp => {}
                Verdict::ForwardAfter(time) => thread::sleep(time),
                Verdict::Discard => continue,
                Verdict::Close => return self.close(),
            }
            if to.write_all(bytes).is_err() {
                break;
            }
            if let Verdict::ForwardAndHangUp = verdict {
                let _ = from.shutdown(Shutdown::Both);
            }
        }
        // A close is news too, and can't cross a network that carries nothing.
        while lock(network).swallowing && !self.is_closed() {
            thread::sleep(wait::POLL);
        }
        if self.health() != Health::Hung {
            self.close();
        }
    }
}

impl State {
    fn judge(&mut self, speaker: Speaker, bytes: &[u8], network: &mut Network) -> Verdict {
        match (self.health, speaker) {
            (Health::Torn | Health::Hung | Health::Closed, _) => Verdict::Discard,
            _ if network.swallowing => {
                self.health = Health::Torn;
                Verdict::Discard
            }
            (Health::LosingReply, Speaker::Server) => Verdict::Close,
            (Health::LosingReply, Speaker::Client) => Verdict::Forward,
            (Health::Sound, Speaker::Server) => {
                self.request.clear();
                self.prepared.hear(bytes);
                Verdict::Forward
            }
            (Health::Sound, Speaker::Client) => self.judge_request(bytes, network),
        }
    }

    fn judge_request(&mut self, bytes: &[u8], network: &mut Network) -> Verdict {
        network.round_trips += u64::from(self.request.is_empty());
        let pieces = bytes.split(|&byte| byte == b';');
        network.statements += pieces.filter(|piece| piece.iter().any(u8::is_ascii_alphabetic)).count();
        self.request.extend_from_slice(bytes);
        match network.take_fault(&self.prepared.expand(&self.request)) {
            Some(Fault::LoseRequest) => return Verdict::Close,
            Some(Fault::Hold(time)) => return Verdict::ForwardAfter(time),
            Some(Fault::LoseReply) => self.health = Health::LosingReply,
            Some(Fault::CutOff) => {
                self.health = Health::Hung;
                return Verdict::ForwardAndHangUp;
            }
            Some(Fault::Hang) => self.health = Health::Hung,
            None => {}
        }
        Verdict::Forward
    }
}

/// The next bytes, or `None` once the stream has ended or broken.
fn read<'b>(mut stream: &TcpStream, buffer: &'b mut [u8]) -> Option<&'b [u8]> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return None,
            Ok(length) => return Some(&buffer[..length]),
        }
    }
}
