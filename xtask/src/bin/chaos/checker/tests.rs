use super::check;
use super::findings::Flaw;

/// A small run with nothing wrong. Its database's clock is the monotonic one, and ticks are a second apart.
const SOUND: &str = "\
began 0 0
loaded 900000 1100000
bystander 1000000 1000100
ordered burst 2
ordered line 2
ordered hung 1
ordered crash 1
crashed
turn a 0 100
turn a 1 200
tasks burst done 2 0
tasks line done 2 0
tasks hung dead 1 11
tasks crash done 1 1
fault kill 0 100 200
outage 1500000 2500000
healed 2600000
step single 0 1 a 100
step single 0 1 a 200
step single 0 2 b 2700000
step campaign 0 1 a 2700000
step group 0 1 a 2700000
step group 1 1 b 2700000
write single 0 1 0
refused single 0 1 1
saw single 0 2 1
accepted single 0 2 0
write single 0 2 0
accepted campaign 0 1 0
write campaign 0 1 0
accepted group 0 1 0
write group 0 1 0
accepted group 1 1 0
write group 1 1 0
job queueing 0 4000000
execution queueing 1000000 2000000 skipped 0
execution queueing 3000000 3000000 done 0
attempt queueing 3000000 3000100
booking queueing 3000000 0
job skipping 2000000 4000000
execution skipping 3000000 3000000 done 0
attempt skipping 3000000 3000100
booking skipping 3000000 0
enqueued 1 00000000000000010000000000000002
enqueued 1 00000000000000010000000000000002
saved 1 7 3
resumed 1 8 7 3
saved 1 8 6
import 1 1 2 done 0 [8,6]
page 2 1
saved 2 7 1
resumed 2 8 7 1
import 2 1 3 claimed 1 [7,1]";

fn flaws(journal: &str) -> Vec<Flaw> {
    check(journal).unwrap().findings.0.into_keys().collect()
}

#[test]
fn one_wrong_line_fails_a_sound_run() {
    assert_eq!(flaws(SOUND), []);
    for (line, flaw) in [
        ("step single 0 1 a 2700001", Flaw::OverlappingHolders),
        ("step group 2 1 c 300", Flaw::OverfullGroup),
        ("step single 0 1 c 2800000", Flaw::TokenDidNotRise),
        ("write single 0 1 2", Flaw::StaleWrite),
        ("accepted single 0 2 1", Flaw::WrongAnswer),
        ("refused single 0 2 0", Flaw::WrongAnswer),
        ("execution queueing 2000000 2000000 skipped 0", Flaw::TickNotRecordedOnce),
        ("job queueing 0 5000000", Flaw::TickNotRecordedOnce),
        ("booking queueing 3000000 3000000", Flaw::TickNotBookedOnce),
        ("enqueued 1 00000000000000010000000000000003", Flaw::NotEnqueuedOnce),
        ("enqueued 3 00000000000000010000000000000004", Flaw::NotEnqueuedOnce),
        ("import 2 1 4 claimed 1 [7,1]", Flaw::NotEnqueuedOnce),
        ("page 2 1", Flaw::PagesApartFromCheckpoint),
        ("page 2 2", Flaw::PagesApartFromCheckpoint),
        ("import 4 1 4 claimed 0 [7,1]", Flaw::PagesApartFromCheckpoint),
        ("saved 1 7 4", Flaw::StaleCheckpoint),
        ("saved 2 8 2", Flaw::StaleCheckpoint),
        ("import 3 1 4 done 0 [7,5]", Flaw::ImportAbandoned),
        ("import 3 1 4 dead 10 [7,5]", Flaw::ImportAbandoned),
        ("import 0 1 4 pending 0 [0,0]", Flaw::NotDrained),
        ("attempt queueing 3000000 2900000", Flaw::FiredEarly),
        ("attempt queueing 2000000 2000100", Flaw::FiredInOutage),
        ("loaded 900000 2100000", Flaw::BystanderLate),
        ("loaded 900000 2100000\nbystander 2000000 8000001", Flaw::BystanderLate),
        ("ordered burst 1", Flaw::TaskLost),
        ("tasks burst dead 1 10", Flaw::TaskLost),
        ("tasks burst pending 1 0", Flaw::NotDrained),
        ("tasks line done 3 0", Flaw::TaskLost),
        ("turn a 0 300", Flaw::LineOutOfOrder),
        ("loaded 1 2", Flaw::Idle),
        ("broke a panic", Flaw::ReplicaBroke),
        ("healed 2800000", Flaw::NotDrained),
        ("step campaign 0 2 b 40000000\nfault reset 0 1 2800000", Flaw::Stalled),
        ("fault skew 0 100 200", Flaw::Idle),
    ] {
        assert_eq!(flaws(&format!("{SOUND}\n{line}")), [flaw], "{line}");
    }
}

#[test]
fn a_lost_booking_or_an_unfinished_execution_fails() {
    assert!(flaws(&SOUND.replace("booking queueing 3000000 0\n", "")).contains(&Flaw::TickNotBookedOnce));
    assert_eq!(flaws(&SOUND.replace("skipped", "claimed")), [Flaw::NotDrained]);
}

#[test]
fn a_booking_for_a_skipped_tick_or_a_gap_between_windows_fails() {
    let extra = format!("{SOUND}\nbooking queueing 1000000 0");
    assert_eq!(flaws(&extra), [Flaw::TickNotBookedOnce, Flaw::WindowsDoNotTile]);
    let gap = SOUND.replace("booking skipping 3000000 0", "booking skipping 3000000 2000000");
    assert_eq!(flaws(&gap), [Flaw::WindowsDoNotTile]);
}

#[test]
fn the_time_of_stoppages_is_excused_once() {
    let late = |at| format!("{SOUND}\nstep campaign 0 2 b {at}\nfault reset 0 1 2800000");
    let stoppages = "\nfault locked-rows 0 2800000 12800000\nfault member-kill 0 7800000 12800000";
    assert_eq!(flaws(&(late(42_800_000) + stoppages)), []);
    assert_eq!(flaws(&(late(42_800_001) + stoppages)), [Flaw::Stalled]);
}

#[test]
fn an_idle_run_fails() {
    assert_eq!(flaws("began 0 0\nfault kill 0 1 2\nhealed 3"), [Flaw::NotDrained, Flaw::Idle]);
}

/// The same on a store of records. The first tick of one job was skipped.
const SOUND_RECORDS: &str = "\
records forgetful
began 0 0
fault member-kill 0 100 200
failover 3500000 3600000
healed 2600000
step single 0 1 a 100
step single 0 2 b 2700000
step campaign 0 1 a 2700000
step group 0 1 a 2700000
step group 1 1 b 2700000
job queueing 1000000 4000000
ended queueing 2000000 2000000 gap 0 2100000
attempt queueing 3000000 3000100
succeeded queueing 3000000
ended queueing 3000000 3000000 done 0 3400000
job skipping 2000000 4000000
attempt skipping 3000000 3000100
succeeded skipping 3000000
ended skipping 3000000 3000000 done 0 3550000";

#[test]
fn one_wrong_line_fails_a_sound_run_on_records() {
    assert_eq!(flaws(SOUND_RECORDS), []);
    for (line, flaw) in [
        ("job skipping 2000000 5000000", Flaw::TickNotRecordedOnce),
        ("ended queueing 2000000 3000000 gap 0 3700000", Flaw::TickNotRecordedOnce),
        ("ended skipping 4000000 4000000 done 0 4100000", Flaw::UnfoundedEnd),
        ("ended skipping 4000000 4000000 dead 10 4100000", Flaw::UnfoundedEnd),
        ("attempt queueing 3000000 3700000", Flaw::AttemptAfterEnd),
        ("attempt queueing 2000000 2200000", Flaw::AttemptAfterEnd),
        ("attempt queueing 3000000 2900000", Flaw::FiredEarly),
        ("execution skipping 1000000 1000000 retry 0", Flaw::NotDrained),
    ] {
        assert_eq!(flaws(&format!("{SOUND_RECORDS}\n{line}")), [flaw], "{line}");
    }
}

#[test]
fn only_a_forgetful_store_may_repeat_a_tick_that_ended_in_a_failover() {
    let repeated = format!("{SOUND_RECORDS}\nattempt skipping 3000000 3700000");
    assert_eq!(flaws(&repeated), []);
    assert_eq!(flaws(&repeated.replace("forgetful", "coarse")), [Flaw::AttemptAfterEnd]);
}
