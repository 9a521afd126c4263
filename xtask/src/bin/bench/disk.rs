//! How long the disk takes to sync, on which the ratios depend more than on anything else.

use std::io;
use std::os::unix::fs::FileExt;
use std::time::Instant;

use crate::report::{self, median, millis, percentile};

const SYNCS: u64 = 500;
const PAGE: u16 = 8_192;

/// Overwrites a file page by page, as a server does its log, in the folder where the servers keep theirs.
pub(crate) fn measure() -> io::Result<()> {
    let (file, page) = (tempfile::tempfile()?, vec![1; PAGE.into()]);
    let offsets = (0..SYNCS).map(|number| number * u64::from(PAGE));
    offsets.clone().try_for_each(|offset| file.write_all_at(&page, offset))?;
    file.sync_all()?;
    let time = |offset| {
        let started = Instant::now();
        file.write_all_at(&page, offset)?;
        file.sync_data().map(|()| millis(started.elapsed()))
    };
    let times = offsets.map(time).collect::<io::Result<Vec<_>>>()?;
    let measured = format!("median {:.3} ms, p99 {:.3} ms", median(times.clone()), percentile(times, 99));
    report::row("The disk: writing and syncing 8 KiB", &measured);
    Ok(())
}
