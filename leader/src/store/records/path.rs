//! Where a record is kept.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::lease::LeaseId;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Lease,
    Candidate,
    Job,
}

/// `NAMESPACE/KIND/NAME/KEY/MEMBER`, each part percent-encoded. Cut after the kind or the key, it is a prefix.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Path(String);

impl Path {
    /// The prefix of all records of one kind.
    pub(crate) fn all(kind: Kind, namespace: &str) -> Self {
        let kind = match kind {
            Kind::Lease => "lease",
            Kind::Candidate => "candidate",
            Kind::Job => "job",
        };
        Self(format!("{}/{kind}/", escape(namespace)))
    }

    /// The prefix of the slots or the candidates of one lease.
    pub(crate) fn group(kind: Kind, id: &LeaseId) -> Self {
        Self(format!("{}{}/{}/", Self::all(kind, id.namespace()), escape(id.name()), escape(id.key())))
    }

    pub(crate) fn member(kind: Kind, id: &LeaseId, member: &str) -> Self {
        Self(format!("{}{}", Self::group(kind, id), escape(member)))
    }

    pub(crate) fn slot(id: &LeaseId, slot: u32) -> Self {
        Self::member(Kind::Lease, id, &slot.to_string())
    }

    /// A path as a server gives it back.
    pub(crate) fn stored(text: String) -> Self {
        Self(text)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The lease and the member that it names, unless another program wrote it.
    pub(crate) fn parts(&self) -> Option<(LeaseId, String)> {
        let parts: Option<Vec<_>> = self.0.split('/').map(|part| percent_decode_str(part).decode_utf8().ok()).collect();
        let [namespace, _, name, key, member] = &parts?[..] else { return None };
        Some((LeaseId::new(namespace, name, key), member.to_string()))
    }
}

fn escape(text: &str) -> impl fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_form_and_reads_back() {
        let id = LeaseId::new("shop", "sync/é", "a b\0%");
        let path = Path::slot(&id, 3);
        assert_eq!(path.as_str(), "shop/lease/sync%2F%C3%A9/a%20b%00%25/3");
        assert_eq!(path.parts(), Some((id, "3".to_owned())));
    }
}
