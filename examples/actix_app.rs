//! A web service with scheduled jobs, a leader-only route, an exclusive route and metrics. Start two:
//!
//! ```text
//! cargo run --example actix_app -- 8080
//! cargo run --example actix_app -- 8081
//!
//! curl -L localhost:8081/leader/term           # a follower redirects to the leader
//! curl -X POST localhost:8080/import/acme      # takes 2 s, during which either replica answers 409
//! curl -X POST localhost:8080/digest/acme      # enqueues a job
//! curl localhost:8080/metrics
//! ```
//!
//! They share a SQLite file in the temporary folder, unless a second argument gives a database URL.
//!
//! The admin console is at `/ops`. It has no users until a replica starts with a password of your choice in
//! `CONSOLE_PASSWORD`, which adds the user `admin`.

use std::env;
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use actix_web::{App, HttpResponse, HttpServer, get, post, web};
use leader::admin::{Admin, Role, UserChange};
use leader::scheduler::{Execution, Scheduler, Task};
use leader::{ElectorFactory, ErrorKind, jobs, leader};
use leader_actix::console::{Access, Console};
use leader_actix::{Error, Exclusive, ExclusiveLease, Jobs, Leader, LeaderOnly, Lifecycle, Prometheus, health};
use leader_metrics::MetricsExt;

#[leader("sweep", every = "2s")]
async fn sweep(execution: Execution) {
    println!("swept up to {}", execution.scheduled_at());
}

#[leader("digest", job)]
async fn digest(execution: Execution) {
    println!("sent the digest of {}", execution.key());
}

#[post("/digest/{tenant}")]
async fn order_digest(jobs: Jobs, tenant: web::Path<String>) -> Result<HttpResponse, Error> {
    jobs.enqueue(Task::new("digest").key(tenant)).await?;
    Ok(HttpResponse::Accepted().finish())
}

#[get("/term")]
async fn term(leader: Leader) -> String {
    format!("{}\n", leader.lease().token())
}

async fn import(lease: ExclusiveLease) -> String {
    println!("importing {}", lease.key());
    tokio::time::sleep(Duration::from_secs(2)).await;
    format!("imported {}\n", lease.key())
}

async fn console(factory: &ElectorFactory) -> Result<Console, leader::Error> {
    let admin = Admin::new(factory)?;
    if let Ok(password) = env::var("CONSOLE_PASSWORD") {
        match admin.change_user("actix_app", "admin", UserChange::Add { role: Role::Admin, password }).await {
            Ok(_) => println!("added the user admin"),
            Err(error) if error.kind() == ErrorKind::Refused => println!("{error}"),
            Err(error) => return Err(error),
        }
    }
    Ok(Console::new("/ops", admin, Access::users()))
}

#[actix_web::main]
async fn main() -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let mut arguments = env::args().skip(1);
    let port = arguments.next().map_or(Ok(8080), |port| port.parse())?;
    let url = arguments.next().unwrap_or_else(|| format!("sqlite:{}/actix_app.db", env::temp_dir().display()));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    let address = format!("http://{}", listener.local_addr()?);

    let prometheus = Prometheus::install()?;
    let factory = ElectorFactory::builder().advertise(&address).with_metrics().connect(&url).await?;
    let campaign = factory.elector("api").campaign()?;
    let scheduler = Scheduler::builder(&factory).jobs(jobs![sweep, digest]).start().await?;
    let console = console(&factory).await?;
    let lifecycle = Lifecycle::new(&factory).scheduler(scheduler);

    let server = HttpServer::new(move || {
        let per_tenant = Exclusive::new(factory.elector("import")).path_key("tenant");
        App::new()
            .app_data(factory.clone())
            .app_data(campaign.clone())
            .configure(health::routes)
            .service(prometheus.clone())
            .service(console.clone())
            .service(order_digest)
            .service(web::resource("/import/{tenant}").wrap(per_tenant).post(import))
            .service(web::scope("/leader").wrap(LeaderOnly::new().redirect()).service(term))
    });
    println!("listening on {address}");
    Ok(lifecycle.run(server.listen(listener)?).await?)
}
