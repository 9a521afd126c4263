//! Admin users and their sessions.

use futures_util::future::join_all;
use leader::ErrorKind;
use leader::admin::{Admin, Filter, Role, Session, SignIn, UserChange};
use xtask::kit::Database;

use crate::support::admin;

xtask::on_every_database!(
    a_session_works_on_every_replica_until_it_is_ended,
    attempts_are_bounded_across_replicas,
    no_secret_is_stored_or_shown,
);

const PASSWORD: &str = "correct horse battery";

async fn change(admin: &Admin, change: UserChange) {
    admin.change_user("tester", "ops", change).await.unwrap();
}

async fn with_user(db: &Database) -> Admin {
    let admin = admin(db).await;
    assert!(admin.users(&Filter::new()).await.unwrap().items.is_empty(), "there is no default account");
    change(&admin, UserChange::Add { role: Role::Viewer, password: PASSWORD.into() }).await;
    admin
}

async fn sign_in(admin: &Admin) -> Session {
    match admin.sign_in(" Ops ", PASSWORD).await.unwrap() {
        SignIn::Accepted(session) => session,
        other => panic!("{other:?}"),
    }
}

async fn a_session_works_on_every_replica_until_it_is_ended(db: Database) {
    let (here, there) = (with_user(&db).await, admin(&db).await);
    let role =
        async |session: &Session| there.session(session.token()).await.unwrap().map(|session| session.user().role);

    let session = sign_in(&here).await;
    change(&here, UserChange::SetRole(Role::Operator)).await;
    change(&here, UserChange::Enable).await;
    assert_eq!(role(&session).await, Some(Role::Operator), "neither change ends a session");
    assert!(there.session(&session.csrf_token()).await.unwrap().is_none());
    here.sign_out(session.token()).await.unwrap();
    assert_eq!(role(&session).await, None);

    let session = sign_in(&here).await;
    db.execute("UPDATE leader_sessions SET expires_at = 1").await;
    assert_eq!(role(&session).await, None);

    let session = sign_in(&here).await;
    change(&here, UserChange::Disable).await;
    assert!(role(&session).await.is_none() && matches!(here.sign_in("ops", PASSWORD).await, Ok(SignIn::Refused)));
    change(&here, UserChange::Enable).await;
    assert_eq!(role(&session).await, None, "enabling revives no session");

    for ending in [UserChange::SetPassword(PASSWORD.into()), UserChange::Remove] {
        let session = sign_in(&here).await;
        change(&here, ending).await;
        assert_eq!(role(&session).await, None);
    }
}

async fn attempts_are_bounded_across_replicas(db: Database) {
    let replicas = [with_user(&db).await, admin(&db).await];
    for name in ["ops", "nobody"] {
        let attempts = join_all(replicas.iter().cycle().take(7).map(|admin| admin.sign_in(name, "wrong"))).await;
        assert_eq!(
            attempts.into_iter().filter(|attempt| matches!(attempt.as_ref().unwrap(), SignIn::Refused)).count(),
            5
        );
    }
    assert!(matches!(replicas[0].sign_in("ops", PASSWORD).await, Ok(SignIn::Throttled { .. })));
    db.execute("UPDATE leader_sign_ins SET expires_at = 1").await;
    sign_in(&replicas[0]).await;
}

async fn no_secret_is_stored_or_shown(db: Database) {
    let admin = with_user(&db).await;
    let (session, add) = (sign_in(&admin).await, UserChange::Add { role: Role::Admin, password: PASSWORD.into() });
    assert!(db.texts("SELECT password_hash FROM leader_users").await[0].starts_with("$argon2id$"));
    let shown = format!(
        "{session:?} {add:?} {:?} {:?}",
        admin.audit(&Filter::new()).await.unwrap(),
        db.texts("SELECT token_hash FROM leader_sessions").await
    );
    assert!([PASSWORD, session.token(), "argon2"].iter().all(|secret| !shown.contains(secret)), "{shown}");

    assert_eq!(admin.change_user("tester", "OPS", add).await.unwrap_err().kind(), ErrorKind::Refused);
    let short = admin.change_user("tester", "ops", UserChange::SetPassword("short".into())).await;
    assert_eq!(short.unwrap_err().kind(), ErrorKind::InvalidInput);
}
