//! A remote executor that follows a script. It speaks HTTP by hand, so that it can also break off or say too much.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use hyper::HeaderMap;
use hyper::header::HeaderName;
use leader::scheduler::Endpoint;
use parking_lot::Mutex;
use serde_json::Value;
use standardwebhooks::Webhook;
use tokio::net::TcpSocket;
use tokio::task::JoinHandle;
use xtask::kit::eventually;

use super::SECRET;

/// What to do with a request. Once the script has run out, the answer is 200.
pub(super) enum Act {
    /// Answers with this status and any header lines after it, and a plain text.
    Answer(String, String),
    /// Answers 500, and quotes the request's head and its own secret.
    Echo,
    /// Says nothing until the gateway hangs up.
    Stall,
    HangUp,
    /// Answers with this status, and promises a body that never comes.
    Promise(u16),
}

pub(super) fn answer(head: &str) -> Act {
    Act::Answer(head.to_owned(), String::new())
}

#[derive(Clone)]
pub(super) struct Request {
    pub(super) line: String,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
    pub(super) at: Instant,
}

impl Request {
    pub(super) fn id(&self) -> &str {
        self.headers["webhook-id"].to_str().unwrap()
    }

    pub(super) fn is_signed_with(&self, secret: &str) -> bool {
        Webhook::new(secret).unwrap().verify(&self.body, &self.headers).is_ok()
    }

    /// The body, which the Standard Webhooks library must find authentic.
    pub(super) fn json(&self) -> Value {
        assert!(self.is_signed_with(SECRET));
        serde_json::from_slice(&self.body).unwrap()
    }

    pub(super) fn number(&self, field: &str) -> u64 {
        self.json()["data"][field].as_u64().unwrap()
    }
}

pub(super) struct Receiver {
    pub(super) address: SocketAddr,
    /// Bound but not listening, so that connections are refused and nobody else gets the port.
    closed: Option<TcpSocket>,
    accepting: Option<JoinHandle<()>>,
    desk: Arc<Desk>,
}

impl Receiver {
    pub(super) fn down(script: impl IntoIterator<Item = Act>) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let desk = Arc::new(Desk { script: Mutex::new(script.into_iter().collect()), requests: Mutex::default() });
        Self { address: socket.local_addr().unwrap(), closed: Some(socket), accepting: None, desk }
    }

    pub(super) fn start(script: impl IntoIterator<Item = Act>) -> Self {
        Self::down(script).listen(|stream| stream)
    }

    /// Starts to accept connections, and talks through what `wrap` makes of each.
    pub(super) fn listen<S: Read + Write + Send + 'static>(
        mut self,
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
    ) -> Self {
        let (listener, desk) = (self.closed.take().unwrap().listen(128).unwrap(), Arc::clone(&self.desk));
        self.accepting = Some(tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let stream = stream.into_std().unwrap();
                stream.set_nonblocking(false).unwrap();
                let (stream, desk) = (wrap(stream), Arc::clone(&desk));
                thread::spawn(move || desk.serve(stream));
            }
        }));
        self
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}/jobs", self.address)
    }

    pub(super) fn endpoint(&self) -> Endpoint {
        Endpoint::new(self.url(), SECRET)
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        self.desk.requests.lock().clone()
    }

    pub(super) async fn has_received(&self, count: usize) -> Vec<Request> {
        eventually("the requests to arrive", async || self.requests().len() >= count).await;
        self.requests()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.accepting.iter().for_each(JoinHandle::abort);
    }
}

struct Desk {
    script: Mutex<VecDeque<Act>>,
    requests: Mutex<Vec<Request>>,
}

impl Desk {
    /// After a `CONNECT` it goes on serving the connection itself, as both the proxy and what is behind it.
    fn serve(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        while let Some(request) = read(&mut stream)? {
            let act = self.script.lock().pop_front().unwrap_or_else(|| answer("200 OK"));
            self.requests.lock().push(request.clone());
            let reply = match act {
                Act::Answer(head, text) => plain(&head, &text),
                Act::Echo => plain("500 Oops", &format!("{} {:?} {SECRET}", request.line, request.headers)),
                Act::Stall => continue,
                Act::HangUp => break,
                Act::Promise(status) => format!("HTTP/1.1 {status} Soon\r\ncontent-length: 10\r\n\r\n"),
            };
            stream.get_mut().write_all(reply.as_bytes())?;
        }
        Ok(())
    }
}

fn plain(head: &str, text: &str) -> String {
    format!("HTTP/1.1 {head}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\n\r\n{text}", text.len())
}

fn read(stream: &mut impl BufRead) -> io::Result<Option<Request>> {
    let mut lines = stream.by_ref().lines();
    let Some(line) = lines.next().transpose()? else { return Ok(None) };
    let mut headers = HeaderMap::new();
    while let Some((name, value)) = lines.next().transpose()?.unwrap_or_default().split_once(": ") {
        headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
    }
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.to_str().unwrap().parse().unwrap())];
    stream.read_exact(&mut body)?;
    Ok(Some(Request { line, headers, body, at: Instant::now() }))
}
