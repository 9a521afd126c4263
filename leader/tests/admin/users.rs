//! Admin users and their sessions.

use futures_util::future::join_all;
use leader::ErrorKind;
use leader::admin::internal::{Session, SignIn, Source};
use leader::admin::{Admin, Filter, Role, Terms, UserChange};
use xtask::kit::Database;

use crate::support::admin;

xtask::on_every_database!(
    a_session_works_on_every_replica_until_it_is_ended,
    attempts_are_bounded_across_replicas,
    no_secret_is_stored_or_shown,
    a_guesser_cannot_lock_out_another_address_or_a_known_device,
    the_last_admin_stays_and_only_admins_read_of_users,
);
xtask::on_sqlite!(anyone_can_change_their_own_password);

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
    match admin.sign_in(" Ops ", PASSWORD, &Source::new()).await.unwrap() {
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
    assert!(
        role(&session).await.is_none()
            && matches!(here.sign_in("ops", PASSWORD, &Source::new()).await, Ok(SignIn::Refused))
    );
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
        let source = Source::new();
        let attempts =
            join_all(replicas.iter().cycle().take(7).map(|admin| admin.sign_in(name, "wrong", &source))).await;
        assert_eq!(
            attempts.into_iter().filter(|attempt| matches!(attempt.as_ref().unwrap(), SignIn::Refused)).count(),
            5
        );
    }
    assert!(matches!(replicas[0].sign_in("ops", PASSWORD, &Source::new()).await, Ok(SignIn::Throttled { .. })));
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

async fn a_guesser_cannot_lock_out_another_address_or_a_known_device(db: Database) {
    let admin = with_user(&db).await;
    let from = |address| Source::new().address(address);
    let attempt = async |password, source| admin.sign_in("ops", password, &source).await.unwrap();
    let user = async || admin.users(&Filter::new()).await.unwrap().items.remove(0);
    attempt("wrong", from("guesser")).await;
    db.execute("UPDATE leader_sign_ins SET attempts = 5").await;
    assert!(matches!(attempt(PASSWORD, from("guesser")).await, SignIn::Throttled { .. }));
    let SignIn::Accepted(session) = attempt(PASSWORD, from("office")).await else { panic!("locked out") };

    attempt("wrong", from("another guesser")).await;
    db.execute("UPDATE leader_sign_ins SET attempts = 50").await;
    for source in [from("home"), from("home").device(session.token())] {
        assert!(matches!(attempt(PASSWORD, source).await, SignIn::Throttled { .. }));
    }
    assert!(matches!(
        attempt(PASSWORD, from("guesser").device(session.device_token().unwrap())).await,
        SignIn::Accepted(_)
    ));

    let seen = user().await;
    assert!(seen.locked_until.is_some());
    change(&admin, UserChange::Unlock).await;
    assert_eq!(user().await.locked_until, None);
    change(&admin, UserChange::Disable).await;
    change(&admin, UserChange::Unlock).await;
    let stale = admin.change_user_with("tester", "ops", UserChange::Enable, &Terms::from(&seen)).await;
    assert_eq!((stale.unwrap_err().kind(), user().await.is_disabled), (ErrorKind::Refused, true));
}

async fn the_last_admin_stays_and_only_admins_read_of_users(db: Database) {
    let admin = with_user(&db).await;
    change(&admin, UserChange::SetRole(Role::Admin)).await;
    for change in [UserChange::SetRole(Role::Operator), UserChange::Disable, UserChange::Remove] {
        assert_eq!(admin.change_user("Ops", "ops", change).await.unwrap_err().kind(), ErrorKind::Refused);
    }
    admin.change_user("ops", "ada", UserChange::Add { role: Role::Admin, password: PASSWORD.into() }).await.unwrap();
    admin.change_user("ops", "ops", UserChange::Remove).await.unwrap();
    let count = async |role| admin.audit_for(role, &Filter::new()).await.unwrap().items.len();
    assert_eq!([count(Role::Operator).await, count(Role::Admin).await], [0, 4]);
}

async fn anyone_can_change_their_own_password(db: Database) {
    const NEW: &str = "another long password";
    let admin = with_user(&db).await;
    let old = sign_in(&admin).await;
    assert!(matches!(admin.change_password(&old, "wrong", NEW).await, Ok(SignIn::Refused)));
    assert_eq!(admin.change_password(&old, PASSWORD, "short").await.unwrap_err().kind(), ErrorKind::InvalidInput);
    let Ok(SignIn::Accepted(new)) = admin.change_password(&old, PASSWORD, NEW).await else { panic!("refused") };
    assert!(admin.session(old.token()).await.unwrap().is_none() && admin.session(new.token()).await.unwrap().is_some());
    assert!(matches!(admin.sign_in("ops", PASSWORD, &Source::new()).await, Ok(SignIn::Refused)));
}
