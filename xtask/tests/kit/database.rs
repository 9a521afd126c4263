use xtask::Backend;
use xtask::kit::{Database, Session};

xtask::on_every_database!(reads_numbers_text_and_binary_columns);
xtask::on_every_server!(a_user_logs_in_with_no_rights, kills_only_its_own_connections, is_removed_when_dropped);

async fn reads_numbers_text_and_binary_columns(db: Database) {
    let binary = if db.backend() == Backend::Postgres { "bytea" } else { "blob" };
    db.execute(&format!("CREATE TABLE t (n bigint, s text, b {binary}); INSERT INTO t VALUES (-7, 'é', 'ü')")).await;
    assert_eq!(db.ints("SELECT n FROM t").await, [-7]);
    assert_eq!(db.ints("SELECT sum(n) FROM t").await, [-7]);
    assert_eq!(db.texts("SELECT s FROM t").await, ["é"]);
    assert_eq!(db.texts("SELECT b FROM t").await, ["ü"]);
}

async fn a_user_logs_in_with_no_rights(db: Database) {
    db.execute("CREATE TABLE t (n int)").await;
    let user = db.create_user(r"p@ss/'w\rd%41 #").await;
    let mut session = Session::connect(db.backend(), &user.url).await.expect("the password is right");
    assert!(session.try_execute("SELECT n FROM t").await.is_err());
    assert!(session.try_execute("CREATE TABLE u (n int)").await.is_err());
    db.execute(&format!("GRANT SELECT ON t TO {}", user.name)).await;
    session.execute("SELECT n FROM t").await;
    assert!(Session::connect(db.backend(), &user.url.replace("ss", "zz")).await.is_err());
}

async fn kills_only_its_own_connections(db: Database) {
    let other = Database::create(db.backend()).await.expect("the server is there");
    let (mut victim, mut bystander) = (db.session().await, other.session().await);
    db.kill_connections().await;
    assert!(victim.try_execute("SELECT 1").await.is_err());
    bystander.execute("SELECT 1").await;
}

async fn is_removed_when_dropped(db: Database) {
    let (backend, url) = (db.backend(), db.url());
    let mut open = db.session().await;
    open.execute("CREATE TABLE t (n int); BEGIN; INSERT INTO t VALUES (1)").await;
    drop(db);
    assert!(Session::connect(backend, &url).await.is_err());
}
