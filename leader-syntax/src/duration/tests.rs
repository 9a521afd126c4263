use super::*;

#[test]
fn every_usual_spelling_is_read() {
    let spellings: [(u64, &[&str]); 7] = [
        (0, &["0s", "PT0S"]),
        (100, &["0.1s", ".1s", "100ms", "100 MS", "100000us", "100000µs", "PT0.1S"]),
        (1500, &["1.5s", "1s500ms", "500ms 1s"]),
        (30_000, &["30s", "30S", " 30 s ", "30 seconds", "30 Sec", "0.5m", "PT30S", "pt30s"]),
        (300_000, &["5m", "5MIN", "5 Minutes", "PT5M"]),
        (5_400_000, &["1h 30m", "1h30m", "1 hour, 30 minutes", "1h\t30m", "1.5H", "PT1H30M"]),
        (172_800_000, &["2d", "2 days", "P2D", "P1DT24H"]),
    ];
    for (millis, texts) in spellings {
        for text in texts {
            assert_eq!(parse_duration(text).unwrap(), Duration::from_millis(millis), "{text}");
        }
    }
}

#[test]
fn a_doubtful_duration_is_refused_with_its_cause() {
    let refusals: [(&str, &[&str]); 8] = [
        ("has no unit", &["30", "1h 30", "PT30"]),
        ("is negative", &["-1s", " -PT1S"]),
        ("minutes or months", &["5M", "1h 5 M"]),
        ("vary in length", &["1 month", "2y", "P1M", "P1Y"]),
        ("\"secnds\" is unknown", &["30 secnds"]),
        ("appears twice", &["1m 30m", "1 min 30m"]),
        ("too long", &["18446744073709551616s", &format!("{0}w {0}d", "9".repeat(60))]),
        ("numbers with units", &["", " ", "s", ".s", "1.2.3s", "1,5s", "1:30", "1h -5m", "P", "PT", "P30S", "soon"]),
    ];
    for (cause, texts) in refusals {
        for text in texts {
            let message = parse_duration(text).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}

#[test]
fn what_is_shown_reads_back() {
    let mut rng = fastrand::Rng::with_seed(1);
    let random = (0..1000).map(|_| Duration::new(rng.u64(..) >> rng.u32(..64), rng.u32(..1_000_000_000)));
    for duration in random.chain([Duration::ZERO, Duration::MAX]) {
        assert_eq!(parse_duration(&Readable(duration).to_string()).unwrap(), duration);
    }
}

#[test]
fn any_text_gives_a_duration_or_a_short_message() {
    let pieces = ["0", "7", "99999999999999999999", ".", ",", " ", "-", "P", "T", "M", "s", "d", "µ", "İ", "٣", "\n"];
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let text: String = (0..rng.usize(..12)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        if let Err(invalid) = parse_duration(&text) {
            let message = invalid.to_string();
            assert!(message.len() < 200 && !message.contains('\n'), "{message}");
        }
    }
}
