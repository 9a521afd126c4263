//! A real Prometheus on loopback.

#![expect(clippy::unwrap_used, reason = "helpers of tests may panic too")]

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use url::form_urlencoded::Serializer;
use xtask::kit::{Process, command_for, eventually};
use xtask::programs::PROMETHEUS;

pub(crate) struct Prometheus {
    address: String,
    _process: Process,
    _folder: TempDir,
}

impl Prometheus {
    /// Scrapes `targets` as the job `demo`, and evaluates `rules`.
    pub(crate) async fn start(targets: &[&str], rules: &str) -> Option<Self> {
        let (mut command, folder) = (command_for(PROMETHEUS)?, tempfile::tempdir().unwrap());
        let config = json!({
            "global": { "scrape_interval": "1s", "evaluation_interval": "1s" },
            "rule_files": ["rules.yml"],
            "scrape_configs": [{ "job_name": "demo", "static_configs": [{ "targets": targets }] }],
        });
        fs::write(folder.path().join("config.yml"), config.to_string()).unwrap();
        fs::write(folder.path().join("rules.yml"), rules).unwrap();
        let log = folder.path().join("log");
        command.args(["--config.file=config.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"]);
        command.arg("--log.format=json").current_dir(&folder).stderr(File::create(&log).unwrap());
        let process = Process::spawn(command);

        let logged = |message: &str| {
            let text = fs::read_to_string(&log).unwrap();
            text.lines().filter(|line| line.contains(message)).find_map(|line| serde_json::from_str::<Value>(line).ok())
        };
        eventually("Prometheus to start", async || logged("Listening on").and(logged("Server is ready")).is_some())
            .await;
        let address = logged("Listening on").unwrap()["address"].as_str().unwrap().to_owned();
        Some(Self { address, _process: process, _folder: folder })
    }

    pub(crate) fn api(&self, path: &str, parameters: &[(&str, &str)]) -> Value {
        let query = Serializer::new(String::new()).extend_pairs(parameters).finish();
        let mut answer: Value = serde_json::from_str(&get(&self.address, &format!("/api/v1/{path}?{query}"))).unwrap();
        assert_eq!(answer["status"], "success", "{parameters:?}: {answer}");
        answer["data"].take()
    }

    /// The labels and value of each series that the query gives now.
    pub(crate) fn query(&self, query: &str) -> Vec<(Value, f64)> {
        let data = self.api("query", &[("query", query)]);
        data["result"].as_array().unwrap().iter().map(|row| (row["metric"].clone(), number(&row["value"]))).collect()
    }

    /// Every value that the query gives over the last two minutes.
    pub(crate) fn recent_values(&self, query: &str) -> Vec<f64> {
        let now = leader::Timestamp::now().as_second();
        let (start, end) = ((now - 120).to_string(), now.to_string());
        let data = self.api("query_range", &[("query", query), ("start", &start), ("end", &end), ("step", "1")]);
        data["result"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|row| row["values"].as_array().unwrap())
            .map(number)
            .collect()
    }

    /// Waits until the query gives something, and tells the first series' labels.
    pub(crate) async fn until(&self, query: &str) -> Value {
        let mut found = Vec::new();
        eventually(query, async || {
            // Nothing changes between scrapes.
            tokio::time::sleep(Duration::from_millis(200)).await;
            found = self.query(query);
            !found.is_empty()
        })
        .await;
        found.swap_remove(0).0
    }
}

fn number(point: &Value) -> f64 {
    point[1].as_str().unwrap().parse().unwrap()
}

/// The body of a page. HTTP/1.0 spares us chunks.
pub(crate) fn get(address: &str, path: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer.split_once("\r\n\r\n").unwrap().1.to_owned()
}
