//! The `/metrics` route.

use std::future::ready;
use std::time::Duration;
use std::{fmt, thread};

use actix_web::dev::{AppService, HttpServiceFactory};
use actix_web::{HttpResponse, web};
use leader::ErrorKind;
use metrics_exporter_prometheus::{BuildError, Matcher, PrometheusBuilder, PrometheusHandle};

/// Histograms keep every sample until the next upkeep or scrape, and scrapes may never come.
const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);

/// The process's Prometheus recorder, and a service that serves it at `GET /metrics`.
///
/// Install it before making the factory, and give the factory's builder `leader_metrics::MetricsExt::with_metrics`. For
/// buckets or global labels of your own, install an exporter yourself, with [`leader_metrics::BUCKETS`].
///
/// ```
/// use actix_web::{App, test};
/// use leader_actix::Prometheus;
/// use leader_metrics::MetricsExt;
///
/// # #[actix_web::main] async fn main() -> anyhow::Result<()> {
/// let prometheus = Prometheus::install()?;
/// let factory = leader::ElectorFactory::builder().with_metrics().in_memory()?;
/// let app = test::init_service(App::new().service(prometheus.clone())).await;
///
/// factory.elector("report").run_infallible(async |_| ()).await?;
/// let page = test::call_and_read_body(&app, test::TestRequest::with_uri("/metrics").to_request()).await;
/// assert!(str::from_utf8(&page)?.contains("_bucket{name=\"report\""));
/// assert!(Prometheus::install().is_err());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Prometheus(PrometheusHandle);

impl Prometheus {
    /// Installs a global recorder with the buckets of `leader`'s histograms, and starts a thread for its upkeep.
    ///
    /// # Errors
    ///
    /// If the process already has a recorder, or no thread can be started.
    pub fn install() -> Result<Self, leader::Error> {
        let handle = install_recorder().map_err(|error| {
            leader::Error::new(ErrorKind::InvalidInput, "could not install the Prometheus recorder").caused_by(error)
        })?;
        let recorder = handle.clone();
        // A thread, because the recorder is global and outlives any runtime.
        let upkeep = thread::Builder::new().name("metrics-upkeep".into()).spawn(move || {
            loop {
                thread::sleep(UPKEEP_INTERVAL);
                recorder.run_upkeep();
            }
        });
        upkeep.map_err(|error| {
            leader::Error::new(ErrorKind::Backend, "could not start the metrics' upkeep").caused_by(error)
        })?;
        Ok(Self(handle))
    }
}

fn install_recorder() -> Result<PrometheusHandle, BuildError> {
    let mut builder = PrometheusBuilder::new();
    for &(name, buckets) in leader_metrics::BUCKETS {
        builder = builder.set_buckets_for_metric(Matcher::Full(name.to_owned()), buckets)?;
    }
    builder.install_recorder()
}

impl HttpServiceFactory for Prometheus {
    fn register(self, config: &mut AppService) {
        let scrape = move || {
            ready(HttpResponse::Ok().content_type("text/plain; version=0.0.4; charset=utf-8").body(self.0.render()))
        };
        web::resource("/metrics").get(scrape).register(config);
    }
}

impl fmt::Debug for Prometheus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prometheus").finish_non_exhaustive()
    }
}
