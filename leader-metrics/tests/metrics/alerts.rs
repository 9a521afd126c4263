//! The alert rules, under `promtool`.

use xtask::kit::command_for;
use xtask::programs::{self, PROMTOOL};

#[test]
fn each_alert_fires_when_it_should_and_is_otherwise_quiet() {
    for arguments in [["check", "rules", "monitoring/alerts.yml"], ["test", "rules", "tests/metrics/alerts.test.yml"]] {
        let Some(mut promtool) = command_for(PROMTOOL) else { return };
        programs::output(promtool.args(arguments)).unwrap();
    }
}
