//! Choices that the seed makes.

pub(super) fn chance(percent: u32) -> bool {
    fastrand::u32(..100) < percent
}

pub(super) fn pick<T: Copy, const N: usize>(choices: [T; N]) -> T {
    choices[fastrand::usize(..N)]
}
