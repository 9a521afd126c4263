use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::Result;
use url::Url;
use xtask::clusters::{Cluster, Engine, Etcd, EtcdOptions, Redis};
use xtask::kit::own;

/// The first line of the answer to a request.
fn ask(url: &str, request: &str) -> Result<String> {
    let url = Url::parse(url)?;
    let mut stream = TcpStream::connect(&*url.socket_addrs(|| None)?)?;
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    let login = url.password().map(|password| format!("AUTH {password}\r\n"));
    write!(stream, "{}{request}\r\n", login.as_deref().unwrap_or_default())?;
    Ok(BufReader::new(stream).lines().nth(usize::from(login.is_some())).transpose()?.unwrap_or_default())
}

#[test]
fn a_primary_that_is_cut_off_is_replaced_while_it_still_takes_writes() -> Result<()> {
    let Some(cluster) = own(Engine::Valkey, Cluster::start) else { return Ok(()) };
    let old = cluster.leader()?;
    cluster.cut_off(old);
    assert_eq!(ask(&cluster.member_url(old), "SET lost 1")?, "+OK");
    let new = cluster.wait_for_leader_other_than(old)?;
    assert_eq!(ask(&cluster.member_url(old), "INCR lost")?, ":2");
    assert_eq!(ask(&cluster.member_url(new), "INCR lost")?, ":1");
    cluster.reconnect(old);
    cluster.wait_until_healthy()?;
    assert!(ask(&cluster.member_url(old), "INCR lost")?.starts_with("-READONLY"));
    Ok(())
}

#[test]
fn sentinels_change_the_primary_on_request_and_take_back_the_old_one() -> Result<()> {
    let Some(mut cluster) = own(Engine::Redis, |engine| Cluster::start_redis(engine, 1, &[])) else { return Ok(()) };
    assert_eq!(cluster.change_leader()?, 1);
    cluster.restart(0)?;
    cluster.wait_until_healthy()?;
    assert!(ask(&cluster.member_url(0), "SET key 1")?.starts_with("-READONLY"));
    Ok(())
}

#[test]
fn etcd_replaces_its_leader_after_each_fault_and_heals() -> Result<()> {
    let Some(mut cluster) = own(Engine::Etcd, Cluster::start) else { return Ok(()) };
    let first = cluster.change_leader()?;
    cluster.cut_off(first);
    let second = cluster.wait_for_leader_other_than(first)?;
    assert!(ask(&cluster.member_url(first), "GET /health HTTP/1.0\r\n")?.contains("503"));
    cluster.reconnect(first);
    cluster.wait_until_healthy()?;

    cluster.freeze(second)?;
    let third = cluster.wait_for_leader_other_than(second)?;
    cluster.thaw(second)?;
    cluster.kill(third)?;
    assert!(ask(&cluster.member_url(third), "").is_err());
    cluster.restart(third)?;
    cluster.wait_until_healthy()
}

#[test]
fn kubernetes_keeps_its_one_address_when_a_member_dies() -> Result<()> {
    let Some(mut cluster) = own(Engine::Kubernetes, Cluster::start) else { return Ok(()) };
    let url = cluster.url();
    let kubeconfig = std::fs::read_to_string(url.split_once("kubeconfig=").expect("it names one").1)?;
    let address = kubeconfig.split('\'').find(|text| text.starts_with("https://")).expect("it names a server");
    cluster.kill(0)?;
    for _ in 0..cluster.size() {
        // Its answer to a request without TLS.
        assert!(ask(address, "GET / HTTP/1.0\r\n")?.contains("400"));
    }
    Ok(())
}

#[test]
fn redis_keeps_its_data_across_a_kill_and_gives_it_to_a_replica() -> Result<()> {
    let Some(mut server) = own(Engine::Redis, |engine| Redis::start(engine, &[])) else { return Ok(()) };
    server.command(&["SET", "key", "a value"])?;
    server.restart()?;
    assert_eq!(server.start_replica(&[])?.command(&["MGET", "key", "other"])?, "a value");
    Ok(())
}

#[test]
fn etcd_with_a_login_refuses_a_client_that_has_none() -> Result<()> {
    let options = EtcdOptions { login: true, ..EtcdOptions::default() };
    let Some(server) = own(Engine::Etcd, |_| Etcd::start(options)) else { return Ok(()) };
    let key = r#"{"key":"YQ=="}"#;
    server.call("/v3/kv/put", key)?;
    let mut anonymous = Url::parse(&server.url())?;
    anonymous.set_password(None).expect("it has a host");
    let request = format!("POST /v3/kv/put HTTP/1.0\r\nContent-Length: {}\r\n\r\n{key}", key.len());
    assert!(ask(anonymous.as_str(), &request)?.contains("400"));
    Ok(())
}
