use std::sync::{Mutex, MutexGuard, PoisonError};

/// A fault that panicked fails the run when it is joined, so poisoning adds nothing.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
