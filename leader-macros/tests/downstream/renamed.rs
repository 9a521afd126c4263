//! A crate that knows `leader` as `election`.

#![deny(warnings)]

mod facade {
    pub(crate) use election as inner;
}

#[election::leader("plain", crate = election)]
pub async fn plain() -> u8 {
    1
}

#[election::leader("fallible", crate = crate::facade::inner)]
pub fn fallible() -> std::fmt::Result {
    Ok(())
}

#[election::leader("kept", crate = "::election", skipped = Ok(()))]
pub async fn kept() -> Result<(), election::Error> {
    Ok(())
}
