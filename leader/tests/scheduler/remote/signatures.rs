//! The verifier, against what the Standard Webhooks library signs.

use std::time::Duration;

use leader::Timestamp;
use leader::webhook::{Delivery, Rejection, Secrets, Verifier};
use standardwebhooks::Webhook;

use super::{OTHER_SECRET, SECRET};

const BODY: &str = r#"{"type": "leader.execution", "timestamp": "2026-12-01T02:00:00Z", "added": "later", "data":
    {"id": "e1", "namespace": "shop", "name": "render", "key": "açme", "attempt": 2, "token": 7, "payload": "covert"}}"#;

#[derive(Clone)]
struct Message {
    /// The id, timestamp and signature.
    headers: [Option<String>; 3],
    body: String,
}

const NAMES: [&str; 3] = ["webhook-id", "webhook-timestamp", "webhook-signature"];

impl Message {
    fn signed(secret: &str, id: &str, age: i64, body: &str) -> Self {
        let second = Timestamp::now().as_second() - age;
        let signature = Webhook::new(secret).unwrap().sign(id, second, body.as_bytes()).unwrap();
        Self { headers: [id.to_owned(), second.to_string(), signature].map(Some), body: body.to_owned() }
    }

    fn with(mut self, header: usize, change: impl Fn(&str) -> Option<String>) -> Self {
        self.headers[header] = self.headers[header].as_deref().and_then(change);
        self
    }

    fn check(&self, verifier: &Verifier) -> Result<Delivery<String>, Rejection> {
        let header = |wanted| self.headers[NAMES.iter().position(|name| *name == wanted)?].as_deref();
        verifier.verify(header, self.body.as_bytes())
    }
}

fn verifier() -> Verifier {
    Verifier::new(Secrets::new([SECRET]).unwrap())
}

#[test]
fn what_the_library_signs_is_accepted() {
    let delivery = Message::signed(SECRET, "e1", 0, BODY).check(&verifier()).unwrap();
    assert!(!format!("{delivery:?}").contains("covert"));
    let Delivery { id, namespace, name, key, scheduled_at, attempt, token, payload, .. } = delivery;
    assert_eq!([id, namespace, name, key, payload], ["e1", "shop", "render", "açme", "covert"]);
    assert_eq!((&*scheduled_at.to_string(), attempt, token), ("2026-12-01T02:00:00Z", 2, 7));
}

#[test]
fn any_secret_may_match_any_signature() {
    let message = Message::signed(OTHER_SECRET, "e1", 0, BODY).with(2, |good| Some(format!("v1a,AAAA v1,? {good}")));
    assert_eq!(message.check(&verifier()), Err(Rejection::Signature));
    assert!(message.check(&Verifier::new(Secrets::new([SECRET, OTHER_SECRET]).unwrap())).is_ok());
}

#[test]
fn a_change_to_any_signed_part_is_refused() {
    let good = || Message::signed(SECRET, "e1", 0, BODY);
    for changed in [
        Message { body: BODY.replace("\"token\": 7", "\"token\": 8"), ..good() },
        good().with(0, |_| Some("e2".into())),
        good().with(1, |second| Some((second.parse::<i64>().unwrap() + 1).to_string())),
        good().with(1, |_| Some(i64::MIN.to_string())),
        good().with(2, |signature| Some(signature[..23].into())),
        good().with(2, |signature| Some(signature.replace("v1,", "v2,"))),
        good().with(2, |_| Some("v1,".into())),
        good().with(2, |_| Some(String::new())),
    ] {
        assert_eq!(changed.check(&verifier()), Err(Rejection::Signature), "{:?}", changed.headers);
    }
}

#[test]
fn a_missing_or_unreadable_header_is_named() {
    let good = Message::signed(SECRET, "e1", 0, BODY);
    for (header, name) in NAMES.into_iter().enumerate() {
        assert!(
            matches!(good.clone().with(header, |_| None).check(&verifier()), Err(Rejection::Header { name: missing, .. }) if missing == name)
        );
    }
    assert!(
        matches!(good.with(1, |_| Some("noon".into())).check(&verifier()), Err(Rejection::Header { name: missing, .. }) if missing == NAMES[1])
    );
}

#[test]
fn a_message_from_too_far_in_the_past_or_future_is_refused() {
    let check = |age, verifier: Verifier| Message::signed(SECRET, "e1", age, BODY).check(&verifier).err();
    for sign in [1, -1] {
        assert_eq!(check(sign * 240, verifier()), None);
        assert_eq!(check(sign * 360, verifier()), Some(Rejection::Age));
        assert_eq!(check(sign * 240, verifier().tolerance(Duration::from_secs(60))), Some(Rejection::Age));
    }
}

#[test]
fn an_authentic_message_must_also_be_a_delivery() {
    let (other_type, other_payload) =
        (BODY.replace("leader.execution", "user.created"), BODY.replace("\"covert\"", "1"));
    for (id, body) in [("e1", "{"), ("e1", &other_type), ("e1", &other_payload), ("e2", BODY)] {
        assert!(
            matches!(Message::signed(SECRET, id, 0, body).check(&verifier()), Err(Rejection::Body { .. })),
            "{body}"
        );
    }
}

#[test]
fn a_secret_has_24_to_64_bytes_and_is_never_shown() {
    let (short, long) = ("A".repeat(31) + "=", "A".repeat(87) + "=");
    for unfit in [&[][..], &[""], &["whsec_"], &["not base64, though it is long enough"], &[SECRET, &short], &[&long]] {
        assert!(Secrets::new(unfit).is_err());
    }
    let secrets = Secrets::new([format!("{}\n", &SECRET[6..]), "A".repeat(32), "A".repeat(86) + "=="]).unwrap();
    assert_eq!(format!("{secrets:?}"), "Secrets { len: 3 }");
    assert!(Message::signed(SECRET, "e1", 0, BODY).check(&Verifier::new(secrets)).is_ok());
}
