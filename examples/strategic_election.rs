//! Three nodes take turns at a report, and one that fails gets fewer turns.

use leader::strategy::{Candidacy, IdleTime, Scored, SuccessRate, Weighted};
use leader::{ElectorFactory, Outcome};

async fn write_report(node: &str) -> anyhow::Result<()> {
    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    anyhow::ensure!(node != "flaky", "out of disk");
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let url = format!("sqlite:{}/app.db", folder.path().display());

    let mut reports = Vec::new();
    for node in ["east", "flaky", "west"] {
        let factory = ElectorFactory::builder().node_id(node).connect(&url).await?;
        let scorer = Weighted::new().with(0.65, SuccessRate).with(0.35, IdleTime);
        reports.push((node, factory.elector("report").stand(Candidacy::new(Scored(scorer))).await?));
    }

    for round in 1..=8 {
        // Any node may ask, but only the one that all of them choose is elected.
        for (node, report) in &reports {
            match report.run(|_lease| write_report(node)).await? {
                Outcome::Elected { .. } => println!("round {round}: {node} succeeded"),
                Outcome::ActionFailed { error, .. } => println!("round {round}: {node} failed: {error}"),
                _ => continue,
            }
            break;
        }
    }

    for candidate in reports[0].1.candidates().await? {
        println!("{}: {} good, {} bad", candidate.node_id, candidate.successes, candidate.failures);
    }
    Ok(())
}
