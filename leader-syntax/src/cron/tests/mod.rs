use jiff::SignedDuration;

use super::*;

mod dialects;

/// Between them: negative daylight saving, a half-hour shift, changes at midnight, a two-hour shift, and a lost day.
const ZONES: [&str; 8] = [
    "America/New_York",
    "Europe/Dublin",
    "Australia/Lord_Howe",
    "America/Havana",
    "America/Santiago",
    "Africa/Casablanca",
    "Antarctica/Troll",
    "Pacific/Apia",
];

fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

#[track_caller]
fn assert_ticks(expr: &str, zone: &str, after: &str, expected: &[&str]) {
    let cron = Cron::parse(expr, zone).unwrap();
    let mut time = at(after);
    for tick in expected {
        time = cron.next_after(time).unwrap();
        assert_eq!(time, at(tick), "{expr}");
    }
}

#[test]
fn dublin_keeps_its_wall_clock_time_into_summer() {
    assert_ticks("0 18 * * *", "Europe/Dublin", "2025-03-29T18:00Z", &["2025-03-30T17:00Z"]);
}

#[test]
fn a_time_in_the_spring_gap_fires_when_the_gap_ends() {
    assert_ticks("30 2 * * *", "America/New_York", "2026-03-07T12:00Z", &["2026-03-08T07:00Z", "2026-03-09T06:30Z"]);
}

#[test]
fn a_time_in_the_autumn_overlap_fires_once() {
    let (zone, eve) = ("America/New_York", "2026-10-31T20:00Z");
    assert_ticks("30 1 * * *", zone, eve, &["2026-11-01T05:30Z", "2026-11-02T06:30Z"]);
    assert_ticks("30 1,13 * * *", zone, eve, &["2026-11-01T05:30Z", "2026-11-01T18:30Z"]);
}

#[test]
fn an_hourly_job_stays_hourly_through_the_overlap() {
    let ticks = ["2026-11-01T05:00Z", "2026-11-01T06:00Z", "2026-11-01T07:00Z"];
    assert_ticks("@hourly", "America/New_York", "2026-11-01T04:00Z", &ticks);
}

#[test]
fn weekdays_count_from_sunday() {
    for sunday in ["0 0 * * 0", "0 0 * * 7", "0 0 * * SUN", "0 0 * * sun", "@weekly", " @Weekly ", "0 0 0 ? * 0"] {
        assert_ticks(sunday, "UTC", "2026-01-01T00:00Z", &["2026-01-04T00:00Z", "2026-01-11T00:00Z"]);
    }
    assert_ticks("0 0 * * 1", "UTC", "2026-01-01T00:00Z", &["2026-01-05T00:00Z"]);
}

#[test]
fn dialects_are_read_as_their_authors_meant() {
    for expr in ["*/10 * * * *", "0 */10 * * * *", "0/10 * * * *", "0 0/10 * * * ?", " */10\t*  * *   *\n"] {
        assert_ticks(expr, "UTC", "2026-01-01T00:00Z", &["2026-01-01T00:10Z", "2026-01-01T00:20Z"]);
    }
    assert_ticks("0/10 * * * * *", "UTC", "2026-01-01T00:00Z", &["2026-01-01T00:00:10Z"]);
}

#[test]
fn a_rare_day_is_not_mistaken_for_none() {
    assert_ticks("0 0 29 2 *", "UTC", "2026-01-01T00:00Z", &["2028-02-29T00:00Z"]);
    for weekday in 0..7 {
        Cron::parse(&format!("0 0 * 2 {weekday}#5"), "UTC").unwrap();
    }
}

#[test]
fn a_bad_schedule_is_refused_with_its_cause() {
    for (expr, zone, cause) in [
        ("0 0 30 2 *", "UTC", "never fires"),
        ("*/20 2 * 3 SUN#2", "America/New_York", "never fires"),
        ("0 0 * * *", "Europe/Berln", "\"Europe/Berln\" is unknown"),
        ("", "UTC", "but has 0"),
        ("0 0 * *", "UTC", "but has 4"),
        ("0 0 0 * * * 2030", "UTC", "its year is \"2030\""),
        ("0 0 0 * * * * *", "UTC", "but has 8"),
        ("0 12 * * ? *", "UTC", "put a second first"),
        ("CRON_TZ=Asia/Seoul 0 5 * * *", "UTC", "as `tz`"),
        ("TZ=UTC @daily", "UTC", "as `tz`"),
        ("@every 10m", "UTC", "use `every`"),
        ("-", "UTC", "to disable a job"),
        ("60 0 0 * * *", "UTC", "its second \"60\""),
        ("H 0 * * *", "UTC", "its minute \"H\""),
        ("0 0 28-3/2 * *", "UTC", "its day \"28-3/2\""),
        ("0 0 L-31 * *", "UTC", "its day \"L-31\""),
        ("0 0 L-29 2 *", "UTC", "never fires"),
        ("0 0 * Janvier *", "UTC", "its month \"Janvier\""),
        ("0 0 * * 8", "UTC", "its weekday \"8\""),
        ("0 0 1 * |+MON", "UTC", "its weekday"),
        ("0 24 * * *", "UTC", "its hour \"24\" is not valid (Number out of bounds); write 0-23"),
        ("*/0 * * * *", "UTC", "is not a cron expression"),
        ("0 0 * * MON–FRI", "UTC", "contains '–'"),
        ("@reboot", "UTC", "the nicknames are @hourly"),
        (&"1,".repeat(501), "UTC", "over 1000 bytes"),
    ] {
        let message = Cron::parse(expr, zone).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn fractions_of_a_second_never_reach_a_tick() {
    let cron = Cron::parse("* * * * * *", "UTC").unwrap();
    for second in [-1, 0, 1_800_000_000] {
        let time = Timestamp::from_millisecond(second * 1000 + 500).unwrap();
        assert_eq!(cron.last_at_or_before(time), Timestamp::from_second(second).ok());
        assert_eq!(cron.next_after(time), Timestamp::from_second(second + 1).ok());
    }
}

#[test]
fn the_ends_of_time_have_no_ticks_beyond_them() {
    let cron = Cron::parse("@daily", "Pacific/Apia").unwrap();
    assert_eq!(cron.next_after(Timestamp::MAX), None);
    assert_eq!(cron.last_at_or_before(Timestamp::MIN), None);
}

#[test]
fn any_text_is_refused_or_fires() {
    let pieces = ["*", "*", "1", "5", "0", "31", "65535", "99999", "/", "-", ",", "#", "L", "W", "?", "+", "|", "SUN"];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut fields = ["*"; 6].map(String::from);
        fields[rng.usize(..6)] = (0..rng.usize(1..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        if let Ok(cron) = Cron::parse(&fields.join(" "), "UTC") {
            assert!(cron.next_after(Timestamp::UNIX_EPOCH).is_some(), "{cron:?}");
            assert_eq!(Cron::parse(&cron.expr, "UTC").unwrap().expr, cron.expr, "{fields:?}");
        }
    }
}

/// Calls `check` with random daily schedules, each with a time shortly before its zone changes the clocks.
fn around_clock_changes(times_of_day: [&[&str]; 3], check: impl Fn(&Cron, Timestamp, &mut fastrand::Rng)) {
    let mut rng = fastrand::Rng::with_seed(2);
    for zone in ZONES {
        let rules = Zone::find(zone).unwrap().rules;
        let changes = ["2011-07-01T00:00Z", "2025-01-01T00:00Z"].map(|from| rules.following(at(from)).take(2));
        for change in changes.into_iter().flatten() {
            for _ in 0..25 {
                let [second, minute, hour] = times_of_day.map(|choices| choices[rng.usize(..choices.len())]);
                let cron = Cron::parse(&format!("{second} {minute} {hour} * * *"), zone).unwrap();
                check(&cron, change.timestamp() - SignedDuration::from_secs(rng.i64(1..3 * 3600)), &mut rng);
            }
        }
    }
}

#[test]
fn both_directions_give_one_rising_series() {
    let hours = ["0", "1", "2", "3", "23", "1,2", "0-3", "*", "*/2"];
    around_clock_changes([&["0", "59"], &["0", "30", "59", "15,45", "*/20"], &hours], |cron, start, rng| {
        let mut tick = cron.last_at_or_before(start).unwrap();
        for _ in 0..16 {
            let next = cron.next_after(tick).unwrap();
            assert!(next > tick, "{cron:?} after {tick}");
            let gap = next.duration_since(tick).as_secs() * 1000;
            for millis in [0, gap - 1, rng.i64(0..gap), rng.i64(0..gap.min(7_200_000))] {
                let between = tick + SignedDuration::from_millis(millis);
                assert_eq!(cron.last_at_or_before(between), Some(tick), "{cron:?} at {between}");
                assert_eq!(cron.next_after(between), Some(next), "{cron:?} at {between}");
            }
            tick = next;
        }
    });
}

#[test]
fn a_daily_time_is_never_doubled_or_dropped() {
    around_clock_changes([&["0", "59"], &["0", "30", "59"], &["0", "1", "2", "3", "23"]], |cron, start, _| {
        let mut tick = cron.last_at_or_before(start).unwrap();
        for _ in 0..3 {
            let next = cron.next_after(tick).unwrap();
            // Samoa's lost day ends at midnight, when the tick that it swallowed is made up.
            let shortest = if cron.zone.name == "Pacific/Apia" { 0 } else { 22 };
            let hours = next.duration_since(tick).as_hours();
            assert!((shortest..=26).contains(&hours), "{cron:?}: {tick}, then {next}");
            tick = next;
        }
    });
}

#[test]
fn every_tick_is_the_instant_of_its_local_time() {
    around_clock_changes([&["0", "59"], &["0", "30", "15,45"], &["0", "1", "2", "2,3", "23"]], |cron, start, _| {
        for tick in std::iter::successors(cron.last_at_or_before(start), |tick| cron.next_after(*tick)).take(6) {
            assert_eq!(cron.instant(cron.local(tick).unwrap()), Some(tick), "{cron:?}");
        }
    });
}

#[test]
fn days_before_the_last_follow_the_length_of_each_month() {
    let ticks = ["2028-01-29T06:00Z", "2028-02-27T06:00Z", "2028-03-29T06:00Z", "2028-04-28T06:00Z"];
    assert_ticks("0 6 L-2 * *", "UTC", "2028-01-01T00:00Z", &ticks);
    assert_ticks("0 0 l-28 FEB *", "UTC", "2025-01-01T00:00Z", &["2028-02-01T00:00Z", "2032-02-01T00:00Z"]);
    assert_ticks("0 0 1,L-1 * *", "Asia/Tokyo", "2027-02-01T00:00Z", &["2027-02-26T15:00Z", "2027-02-28T15:00Z"]);
    let cron = Cron::parse("0 6 L-2 * *", "UTC").unwrap();
    for pair in ticks.map(at).windows(2) {
        assert_eq!(cron.last_at_or_before(pair[1]), Some(pair[1]));
        assert_eq!(cron.last_at_or_before(pair[1] - SignedDuration::from_secs(1)), Some(pair[0]));
    }
    assert_eq!((cron.next_after(Timestamp::MAX), cron.last_at_or_before(Timestamp::MIN)), (None, None));
}
