//! The TLS options are as strong as their names say.

use std::env;
use std::path::Path;
use std::process::Command;

use leader::{ElectorFactory, ErrorKind};
use xtask::Backend;
use xtask::kit::{Database, Process, eventually};
use xtask::servers::Server;

use super::refusal_of;
use crate::authority::Authority;
use crate::support::{LONG, assert_error, connect, grant, job, refusal, url_with};

xtask::on_every_server!(certificates_are_verified_and_read_anew);

/// Has every account but the superuser show a certificate, on PostgreSQL.
const RULES: &str = "host all leader 127.0.0.1/32 scram-sha-256\n\
                     hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n";

async fn certificates_are_verified_and_read_anew(shared: Database) {
    let is_postgres = shared.backend() == Backend::Postgres;
    let ours = Authority::new("ours");
    let foreign = Authority::new("foreign");
    let mut server = Server::start(shared.backend()).unwrap();
    let put = |name, text: &str| server.put_file(name, text).unwrap().display().to_string();
    let root = put("root.pem", &ours.0.pem());
    let wrong_root = put("wrong.pem", &foreign.0.pem());
    let identity = put("server.pem", &ours.issue());
    let client = put("client.pem", &ours.issue());
    let arguments = if is_postgres {
        let rules = put("rules", RULES);
        format!("--ssl=on --ssl-ca-file={root} --ssl-cert-file={identity} --ssl-key-file={identity} --hba-file={rules}")
    } else {
        format!("--ssl-ca={root} --ssl-cert={identity} --ssl-key={identity}")
    };
    server.restart_with(arguments.split(' ')).unwrap();
    let db = Database::create_on(&server).await;

    let (modes, other_name) = if is_postgres {
        (["require", "verify-ca", "verify-full"], "host=other.invalid&hostaddr=127.0.0.1")
    } else {
        (["REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"], "tls-sni-servername=other.invalid")
    };
    ElectorFactory::connect(&url_with(&db, &format!("ssl-mode={}", modes[0]))).await.unwrap();
    for mode in modes {
        let url = |root: &str| url_with(&db, &format!("ssl-mode={mode}&ssl-ca={root}"));
        ElectorFactory::connect(&url(&root)).await.unwrap();
        for (url, words) in [
            (url(&wrong_root), "UnknownIssuer"),
            (format!("{}&{other_name}", url(&root)), "`verify-full`"),
            (url(&format!("{root}.missing")), "can't be read"),
        ] {
            assert_error(&refusal_of(&url).await, ErrorKind::InvalidInput, words);
        }
    }
    for met in [format!("useSSL=true&ssl-mode={}", modes[0]), format!("ssl=true&ssl-mode={}&ssl-ca={root}", modes[2])] {
        ElectorFactory::connect(&url_with(&db, &met)).await.unwrap();
    }
    if is_postgres {
        the_variable_for_an_authority_is_obeyed_or_named(&db, &root, &ours).await;
    }
    a_renewed_certificate_is_used(&db, Path::new(&client), &ours, &foreign).await;

    std::fs::write(&identity, ours.issue_for(Vec::new())).unwrap();
    server.restart_with(arguments.split(' ')).unwrap();
    let url = url_with(&db, &format!("ssl-mode={}&ssl-ca={root}", modes[1]));
    assert_error(&refusal_of(&url).await, ErrorKind::InvalidInput, "reissue it");
    if is_postgres {
        ElectorFactory::builder().postgres(&sqlx::PgPool::connect_lazy(&url).unwrap()).await.unwrap();
    } else {
        ElectorFactory::builder().mysql(&sqlx::MySqlPool::connect_lazy(&url).unwrap()).await.unwrap();
    }
}

async fn the_variable_for_an_authority_is_obeyed_or_named(db: &Database, root: &str, ours: &Authority) {
    for (value, mode, outcome) in [
        ("", "require", "connected"),
        ("", "verify-full", "UnknownIssuer"),
        (root, "verify-full", "connected"),
        (&ours.0.pem(), "verify-full", "connected"),
        (&format!("{root}.missing"), "prefer", "connected"),
        (&format!("{root}.missing"), "require", "InvalidInput: the file that PGSSLROOTCERT"),
        ("system", "verify-full", "InvalidInput: PGSSLROOTCERT"),
    ] {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["servers::tls::log_in", "--exact", "--ignored", "--nocapture", "--quiet"]);
        command.env("PGSSLROOTCERT", value).env("REPLICA_URL", url_with(db, &format!("sslmode={mode}")));
        let line = Process::spawn(command).wait_for_line(|line| line.text.contains("outcome: ")).await;
        assert!(line.text.contains(outcome), "{value:?} with {mode}: {}", line.text);
    }
}

#[tokio::test]
#[ignore = "a process that another test starts, with an environment of its own"]
async fn log_in() {
    let Ok(url) = env::var("REPLICA_URL") else { return };
    match ElectorFactory::connect(&url).await {
        Ok(_) => println!("outcome: connected"),
        Err(error) => println!("outcome: {:?}: {error:#}", error.kind()),
    }
}

async fn a_renewed_certificate_is_used(db: &Database, file: &Path, ours: &Authority, foreign: &Authority) {
    let user = db.create_user("password").await;
    connect(db).await;
    grant(db, &user).await;
    if db.backend() == Backend::MySql {
        db.execute(&format!("ALTER USER {} REQUIRE X509", user.name)).await;
    }
    assert_eq!(refusal_of(&user.url).await.kind(), ErrorKind::LoginRefused);
    let job = job(&format!("{}?ssl-cert={file}&ssl-key={file}", user.url, file = file.display()), LONG).await;

    std::fs::write(file, foreign.issue()).unwrap();
    db.kill_connections().await;
    refusal(&job).await;
    std::fs::write(file, ours.issue()).unwrap();
    eventually("it logs in again", async || job.try_acquire().await.is_ok()).await;
}
