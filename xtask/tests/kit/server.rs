use xtask::kit::{Database, Session};
use xtask::servers::Server;

xtask::on_every_server!(keeps_its_port_and_data_until_dropped);

async fn keeps_its_port_and_data_until_dropped(shared: Database) {
    let backend = shared.backend();
    let mut server = Server::start(backend).expect("it is installed");
    let db = Database::create_on(&server).await;
    db.execute("CREATE TABLE t (n int)").await;

    for (round, end) in (1..).zip([Server::crash, Server::stop]) {
        let mut session = db.session().await;
        session.execute("INSERT INTO t VALUES (1)").await;
        end(&mut server).expect("it should exit");
        assert!(session.try_execute("SELECT 1").await.is_err());
        server.restart().expect("it should come back");
        assert_eq!(db.ints("SELECT count(*) FROM t").await, [round]);
    }
    drop(server);
    assert!(Session::connect(backend, &db.url()).await.is_err());
}
