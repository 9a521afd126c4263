//! Connections that serve one call at a time, since `WAIT` holds up all that follows it.

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

pub(super) struct Pool<C> {
    turns: Semaphore,
    idle: Mutex<Vec<C>>,
}

/// The right to use one connection. If that is not [given back](Self::give_back), the idle ones are not trusted either.
pub(super) struct Turn<'a, C> {
    pool: &'a Pool<C>,
    has_succeeded: bool,
    _permit: Option<SemaphorePermit<'a>>,
}

impl<C> Pool<C> {
    pub(super) fn new(size: usize) -> Self {
        Self { turns: Semaphore::new(size), idle: Mutex::default() }
    }

    /// Without an idle connection, the caller opens one.
    pub(super) async fn take(&self) -> (Turn<'_, C>, Option<C>) {
        let permit = self.turns.acquire().await.ok();
        (Turn { pool: self, has_succeeded: false, _permit: permit }, self.idle.lock().pop())
    }

    pub(super) fn clear(&self) {
        self.idle.lock().clear();
    }
}

impl<C> Turn<'_, C> {
    pub(super) fn give_back(mut self, connection: C) {
        self.pool.idle.lock().push(connection);
        self.has_succeeded = true;
    }
}

impl<C> Drop for Turn<'_, C> {
    fn drop(&mut self) {
        if !self.has_succeeded {
            self.pool.clear();
        }
    }
}
