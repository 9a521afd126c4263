//! Records as typed values, and the loop that changes them.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::contract::{Content, Listing, Reading, Records, Setup, Write};
use super::path::Path;
use crate::error::{Error, ErrorKind};
use crate::lease::{Holder, LeaseId};

/// How often a change is tried while others keep coming first.
const ROUNDS: u32 = 8;

/// What to do with a record that has been read.
pub(crate) enum Change<R> {
    Keep,
    Put { record: R, holder: Option<Holder>, wakes: Option<LeaseId> },
}

impl<R> Change<R> {
    pub(crate) fn put(record: R) -> Self {
        Self::Put { record, holder: None, wakes: None }
    }
}

/// Any task may call it. The requests are made on the factory's thread, where the connections live.
#[derive(Clone)]
pub(crate) struct Table {
    pub(crate) records: Arc<dyn Records>,
    pub(crate) setup: Setup,
}

impl Table {
    pub(crate) async fn call<T, F>(&self, call: impl FnOnce(Arc<dyn Records>) -> F) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let (runtime, timeout) = (self.setup.runtime.clone(), self.setup.timeout);
        let call = call(Arc::clone(&self.records));
        let call = async move { runtime.deadline(timeout, call).await };
        // The keeper's own calls stay in its task, so that its shorter deadlines end them.
        if self.setup.runtime.is_elsewhere() { self.setup.runtime.call(call).await } else { call.await }
    }

    /// There must be at least one path.
    pub(crate) async fn get<R: DeserializeOwned>(&self, paths: &[Path]) -> Result<(Vec<Option<R>>, Reading), Error> {
        let owned = paths.to_vec();
        let (entries, reading) = self.call(|records| async move { records.read(&owned).await }).await?;
        let records =
            paths.iter().zip(entries).map(|(path, entry)| entry.text.map(|text| parse(path, &text)).transpose());
        Ok((records.collect::<Result<_, _>>()?, reading))
    }

    pub(crate) async fn page(&self, prefix: &Path, from: Option<String>) -> Result<Listing, Error> {
        let prefix = prefix.clone();
        self.call(|records| async move { records.list(&prefix, from.as_deref()).await }).await
    }

    /// All records under `prefix`, and the clock as it was for the first. One that can't be read is left out.
    pub(crate) async fn all<R: DeserializeOwned>(&self, prefix: &Path) -> Result<(Vec<(Path, R)>, Reading), Error> {
        let Listing { mut entries, mut next, reading } = self.page(prefix, None).await?;
        while next.is_some() {
            let page = self.page(prefix, next).await?;
            entries.extend(page.entries);
            next = page.next;
        }
        let readable = entries.into_iter().filter_map(|(path, entry)| {
            let record = parse(&path, &entry.text?).inspect_err(warn).ok()?;
            Some((path, record))
        });
        Ok((readable.collect(), reading))
    }

    pub(crate) async fn write(&self, writes: Vec<Write>) -> Result<Vec<bool>, Error> {
        if writes.is_empty() {
            return Ok(Vec::new());
        }
        self.call(|records| async move { records.write(&writes).await }).await
    }

    /// Changes each record as `decide` says, which is told its place among `paths`, and gives what that answered.
    ///
    /// A record that can't be read, or that others keep changing, has an error of its own.
    pub(crate) async fn update<R: Serialize + DeserializeOwned, T>(
        &self,
        paths: &[Path],
        decide: impl Fn(usize, Option<R>, Reading) -> Result<(Change<R>, T), Error>,
    ) -> Result<Vec<Result<T, Error>>, Error> {
        let contended = Error::unavailable("other replicas keep changing the same record");
        let mut answers: Vec<_> = paths.iter().map(|_| Err(contended.clone())).collect();
        let mut open: Vec<_> = (0..paths.len()).collect();
        for round in 0..ROUNDS {
            if open.is_empty() {
                break;
            } else if round > 1 {
                self.setup.runtime.sleep(Duration::from_millis(fastrand::u64(..=1 << round))).await;
            }
            let wanted: Vec<_> = open.iter().map(|index| paths[*index].clone()).collect();
            let (entries, reading) = self.call(|records| async move { records.read(&wanted).await }).await?;
            let (mut writes, mut waiting) = (Vec::new(), Vec::new());
            for (index, entry) in std::mem::take(&mut open).into_iter().zip(entries) {
                let path = &paths[index];
                match entry.text.map(|text| parse(path, &text)).transpose().map(|record| decide(index, record, reading))
                {
                    Err(error) => answers[index] = Err(error).inspect_err(warn),
                    Ok(Err(error)) => return Err(error),
                    Ok(Ok((Change::Keep, answer))) => answers[index] = Ok(answer),
                    Ok(Ok((Change::Put { record, holder, wakes }, answer))) => {
                        let text = serde_json::to_string(&record).map_err(|error| unreadable(path, error))?;
                        let content = Some(Content { text, holder, wakes });
                        writes.push(Write { path: path.clone(), version: entry.version, content });
                        waiting.push((index, answer));
                    }
                }
            }
            for ((index, answer), was_written) in waiting.into_iter().zip(self.write(writes).await?) {
                if was_written { answers[index] = Ok(answer) } else { open.push(index) }
            }
        }
        Ok(answers)
    }

    /// [`update`](Self::update) for one record.
    pub(crate) async fn update_one<R: Serialize + DeserializeOwned, T>(
        &self,
        path: Path,
        decide: impl Fn(Option<R>, Reading) -> (Change<R>, T),
    ) -> Result<T, Error> {
        self.update(&[path], |_, record, reading| Ok(decide(record, reading))).await?.swap_remove(0)
    }
}

fn parse<R: DeserializeOwned>(path: &Path, text: &str) -> Result<R, Error> {
    serde_json::from_str(text).map_err(|error| unreadable(path, error))
}

fn unreadable(path: &Path, error: serde_json::Error) -> Error {
    Error::new(ErrorKind::Backend, format!("the record {:?} is not as leader writes it", path.as_str()))
        .caused_by(error)
}

fn warn(error: &Error) {
    tracing::warn!(target: "leader", ?error, "passed over a record");
}
