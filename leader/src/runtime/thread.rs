//! A tokio runtime on a thread of its own.

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::error::{Error, ErrorKind};

/// Runs until it is dropped.
#[derive(Debug)]
pub(super) struct Thread {
    handle: Handle,
    id: std::thread::ThreadId,
    _stop: oneshot::Sender<()>,
}

impl Thread {
    pub(super) fn start() -> Result<Self, Error> {
        let failed = || Error::new(ErrorKind::Backend, "could not start the thread that keeps leases");
        let (stop, stopped) = oneshot::channel();
        let (report, started) = std::sync::mpsc::channel();
        // Built on the new thread, since dropping a runtime in the caller's async context would panic.
        let main = move || match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                drop(report.send(Ok(runtime.handle().clone())));
                drop(runtime.block_on(stopped));
            }
            Err(error) => drop(report.send(Err(error))),
        };
        let thread = std::thread::Builder::new().name("leader-keeper".into()).spawn(main);
        let id = thread.map_err(|e| failed().caused_by(e))?.thread().id();
        let handle = started.recv().map_err(|_| failed())?.map_err(|e| failed().caused_by(e))?;
        Ok(Self { handle, id, _stop: stop })
    }

    pub(super) fn is_current(&self) -> bool {
        std::thread::current().id() == self.id
    }

    pub(super) fn handle(&self) -> &Handle {
        &self.handle
    }
}
