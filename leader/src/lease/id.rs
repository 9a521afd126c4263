//! The identities of leases and of acquisitions.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

/// What replicas compete for: a name and a key, in a namespace. The three compare byte for byte.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LeaseId(Arc<Parts>);

/// One string, since ids are made and compared on every call. NUL between the parts keeps their order.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Parts {
    text: Box<str>,
    name_at: usize,
    key_at: usize,
}

impl LeaseId {
    /// Puts an identity together, as a store does when it reads one back.
    pub fn new(namespace: &str, name: &str, key: &str) -> Self {
        let (text, name_at) = ([namespace, name, key].join("\0").into(), namespace.len() + 1);
        Self(Arc::new(Parts { text, name_at, key_at: name_at + name.len() + 1 }))
    }

    /// The namespace of the factory.
    pub fn namespace(&self) -> &str {
        &self.0.text[..self.0.name_at - 1]
    }

    /// The name of the election.
    pub fn name(&self) -> &str {
        &self.0.text[self.0.name_at..self.0.key_at - 1]
    }

    /// The key, which is empty if there is none.
    pub fn key(&self) -> &str {
        &self.0.text[self.0.key_at..]
    }

    pub(crate) fn with_key(&self, key: &str) -> Self {
        Self::new(self.namespace(), self.name(), key)
    }
}

/// Shows the name and the key, quoted and escaped.
impl fmt::Display for LeaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key() {
            "" => write!(f, "{:?}", self.name()),
            key => write!(f, "{:?} (key {key:?})", self.name()),
        }
    }
}

impl serde::Serialize for LeaseId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("namespace", self.namespace()), ("name", self.name()), ("key", self.key())])
    }
}

impl fmt::Debug for LeaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LeaseId").field(&self.namespace()).field(&self.name()).field(&self.key()).finish()
    }
}

/// The identity of one acquisition. Only the retries of that acquisition share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HolderId(i64);

impl HolderId {
    /// Counts up from a random start, so it is unique in this process, and elsewhere but for one chance in 2^62.
    pub(crate) fn fresh() -> Self {
        static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| RandomState::new().hash_one(std::process::id()).into());
        #[cfg(test)]
        if let Some(machine) = crate::runtime::simulated::current() {
            return Self(machine.fresh_id());
        }
        Self((NEXT.fetch_add(1, Ordering::Relaxed) % (1 << 62) + 1).cast_signed())
    }

    /// The id as a number, which is above zero, so that a store may use zero for "nobody".
    pub fn get(self) -> i64 {
        self.0
    }
}
