//! The Lease that holds a record.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::lease::Holder;
use crate::store::records::{Content, Entry, Path};
use crate::time::until;

const PATH: &str = "leader/path";
const RECORD: &str = "leader/record";

/// The labels by which objects are listed, and how many parts of the path each stands for.
const LABELS: [(&str, usize); 2] = [("leader/kind", 2), ("leader/group", 4)];

#[derive(Deserialize)]
pub(super) struct Object {
    metadata: Metadata,
}

#[derive(Deserialize)]
pub(super) struct List {
    pub(super) metadata: Metadata,
    pub(super) items: Vec<Object>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    uid: String,
    resource_version: String,
    annotations: BTreeMap<String, String>,
    #[serde(rename = "continue")]
    pub(super) next: String,
}

impl Object {
    pub(super) fn path(&self) -> Option<Path> {
        self.metadata.annotations.get(PATH).cloned().map(Path::stored)
    }

    pub(super) fn into_entry(self) -> Entry {
        let Metadata { uid, resource_version, mut annotations, .. } = self.metadata;
        // Without its annotation it is not free, but unreadable.
        Entry {
            text: Some(annotations.remove(RECORD).unwrap_or_default()),
            version: format!("{uid} {resource_version}"),
        }
    }
}

/// What must still be true of an object. Without the `uid`, an update would bring back one that has been deleted.
pub(super) fn preconditions(version: &str) -> Value {
    match version.split_once(' ') {
        Some((uid, resource_version)) => json!({ "uid": uid, "resourceVersion": resource_version }),
        None => json!({}),
    }
}

/// As much of the path as a DNS name allows, for people, and then its hash.
pub(super) fn name(path: &Path) -> String {
    let words = path.as_str().split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut legible = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    legible.truncate(80);
    format!("leader-{legible}-{}", hash(path.as_str()))
}

pub(super) fn selector(prefix: &Path) -> String {
    let parts = prefix.as_str().matches('/').count();
    let label = LABELS.iter().find(|(_, count)| *count == parts).map_or("", |(label, _)| label);
    format!("{label}={}", hash(prefix.as_str()))
}

pub(super) fn manifest(path: &Path, version: &str, content: &Content) -> Value {
    let prefix = |parts| path.as_str().split_inclusive('/').take(parts).collect::<String>();
    let labels = LABELS.iter().map(|&(label, parts)| (label, hash(&prefix(parts))));
    let mut metadata = preconditions(version);
    metadata["name"] = name(path).into();
    metadata["labels"] = labels.chain([("app.kubernetes.io/managed-by", "leader".to_owned())]).collect();
    metadata["annotations"] = json!({ PATH: path.as_str(), RECORD: content.text });
    let spec = content.holder.as_ref().map_or_else(|| json!({}), spec);
    json!({ "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec })
}

/// Only for `kubectl` to show.
fn spec(holder: &Holder) -> Value {
    let seconds = until(holder.acquired_at(), holder.expires_at()).as_secs().saturating_add(1);
    json!({
        "holderIdentity": holder.node_id(),
        "acquireTime": format!("{:.6}", holder.acquired_at()),
        "leaseDurationSeconds": i32::try_from(seconds).unwrap_or(i32::MAX),
    })
}

fn hash(text: &str) -> String {
    let digest = Sha256::digest(text);
    format!("{:032x}", u128::from_be_bytes(digest.first_chunk().copied().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lease::LeaseId;

    #[test]
    fn a_name_never_changes() {
        let path = Path::slot(&LeaseId::new("default", "Invoice close", ""), 0);
        assert_eq!(name(&path), "leader-default-lease-invoice-20close-0-d5db78fdcdda8e178e330f68ae709a41");
    }
}
