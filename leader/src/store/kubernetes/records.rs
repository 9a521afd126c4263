//! The calls, each a request for every record.

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::Api;
use super::object::{List, Object, manifest, name, preconditions, selector};
use crate::error::{Error, ErrorKind};
use crate::store::records::{Address, Entry, Finding, Listing, Path, Reading, Records, Setup, Write};

const PAGE: u32 = 500;

pub(in crate::store) struct Kubernetes {
    api: Api,
    /// Where the namespace's Leases are.
    url: String,
    /// How many requests one call makes at a time, which leaves room for renewals.
    width: usize,
}

impl Kubernetes {
    pub(in crate::store) async fn connect(mut address: Address, setup: &Setup) -> Result<Self, Error> {
        let is_label = address.hosts.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !is_label || address.login.is_some() || !address.path.is_empty() {
            return Err(Error::invalid("a Kubernetes URL looks like kubernetes://NAMESPACE, or just kubernetes://"));
        }
        let kubeconfig = address.option("kubeconfig");
        address.finish()?;
        let api = setup.runtime.deadline(setup.timeout, Api::new(kubeconfig, setup)).await?;
        let namespace = if address.hosts.is_empty() { api.default_namespace() } else { &address.hosts };
        let url = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", namespace.to_ascii_lowercase());
        Ok(Self { api, url, width: setup.pool_size.div_ceil(2) })
    }

    fn url_of(&self, path: &Path) -> String {
        format!("{}/{}", self.url, name(path))
    }

    async fn get(&self, path: &Path) -> Result<(Entry, Reading), Error> {
        let (object, reading) = self.api.call(Method::GET, &self.url_of(path), None).await?;
        Ok((object.map_or(Entry { text: None, version: String::new() }, Object::into_entry), reading))
    }

    async fn swap(&self, Write { path, version, content }: &Write) -> Result<bool, Error> {
        let (method, url, body) = match content {
            Some(content) if version.is_empty() => (Method::POST, self.url.clone(), manifest(path, version, content)),
            Some(content) => (Method::PUT, self.url_of(path), manifest(path, version, content)),
            None => (Method::DELETE, self.url_of(path), json!({ "preconditions": preconditions(version) })),
        };
        Ok(self.api.call::<IgnoredAny>(method, &url, Some(body)).await?.0.is_some())
    }
}

#[async_trait]
impl Records for Kubernetes {
    async fn read(&self, paths: &[Path]) -> Result<(Vec<Entry>, Reading), Error> {
        let gets: Vec<_> = paths.iter().map(|path| self.get(path)).collect();
        let found: Vec<_> = stream::iter(gets).buffered(self.width).try_collect().await?;
        let earliest = found.iter().map(|(_, reading)| *reading).min_by_key(|reading| reading.now);
        let earliest = earliest.ok_or_else(|| Error::invalid("no record was asked for"))?;
        Ok((found.into_iter().map(|(entry, _)| entry).collect(), earliest))
    }

    async fn list(&self, prefix: &Path, from: Option<&str>) -> Result<Listing, Error> {
        let escape = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let (selector, from) = (escape(&selector(prefix)), escape(from.unwrap_or_default()));
        let url = format!("{}?labelSelector={selector}&limit={PAGE}&continue={from}", self.url);
        let (list, reading) = self.api.call(Method::GET, &url, None).await?;
        let List { metadata, items } =
            list.ok_or_else(|| Error::new(ErrorKind::Backend, "Kubernetes has no Leases"))?;
        let entries = items.into_iter().filter_map(|object| Some((object.path()?, object.into_entry()))).collect();
        Ok(Listing { entries, next: Some(metadata.next).filter(|next| !next.is_empty()), reading })
    }

    async fn write(&self, writes: &[Write]) -> Result<Vec<bool>, Error> {
        let swaps: Vec<_> = writes.iter().map(|write| self.swap(write)).collect();
        stream::iter(swaps).buffered(self.width).try_collect().await
    }

    async fn examine(&self) -> Result<(String, Vec<Finding>), Error> {
        let (about, _) = self.api.call::<Value>(Method::GET, "/version", None).await?;
        let version = about.as_ref().and_then(|about| about["gitVersion"].as_str()).unwrap_or_default();
        Ok((format!("Kubernetes {version}"), Vec::new()))
    }
}
