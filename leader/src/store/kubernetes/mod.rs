//! Records as Lease objects of Kubernetes, each in an annotation.

mod api;
mod object;
mod records;

pub(super) use self::records::Kubernetes;
