//! Redis, Valkey, etcd and Kubernetes.

/// Makes a test on each engine of each `async fn name(site: Site)`.
macro_rules! on_every_engine {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            on_every_engine!(@one $test redis Redis);
            on_every_engine!(@one $test valkey Valkey);
            on_every_engine!(@one $test etcd Etcd);
            on_every_engine!(@one $test kubernetes Kubernetes);
        }
    )+};
    (@one $test:ident $name:ident $engine:ident) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        async fn $name() {
            let Some(url) = xtask::kit::shared_url(xtask::clusters::Engine::$engine) else { return };
            let test = Box::pin(super::$test(crate::engines::Site::new(url)));
            tokio::time::timeout(std::time::Duration::from_secs(120), test).await.unwrap();
        }
    };
}

mod clusters;
mod elections;
mod etcd;
mod jobs;
mod kubernetes;
mod logins;
mod redis;

use leader::{ElectorFactory, Error};

/// A namespace of the test's own, on a shared server.
struct Site {
    url: String,
    namespace: String,
}

impl Site {
    fn new(url: String) -> Self {
        Self { url, namespace: format!("test-{}", fastrand::u64(..)) }
    }

    async fn connect(&self) -> ElectorFactory {
        ElectorFactory::builder().namespace(&self.namespace).connect(&self.url).await.unwrap()
    }
}

async fn refusal_of(url: &str) -> Error {
    ElectorFactory::connect(url).await.unwrap_err()
}
