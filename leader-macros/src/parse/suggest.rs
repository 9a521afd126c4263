//! Guesses what a misspelt word was meant to be.

/// Returns the meaning of the spelling nearest to `word`, if any is near enough to be a slip.
pub(crate) fn closest<'a, T>(word: &str, spellings: impl IntoIterator<Item = (&'a str, T)>) -> Option<T> {
    let word = word.to_lowercase();
    let tolerance = word.len().div_ceil(3).min(3);
    spellings
        .into_iter()
        .map(|(spelling, meaning)| (distance(word.as_bytes(), spelling.as_bytes()), meaning))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, meaning)| meaning)
}

/// Counts the insertions, deletions and replacements that turn `from` into `to`.
fn distance(from: &[u8], to: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=to.len()).collect();
    for a in from {
        let mut diagonal = row[0];
        row[0] += 1;
        for (i, b) in to.iter().enumerate() {
            let cost = (diagonal + usize::from(a != b)).min(row[i] + 1).min(row[i + 1] + 1);
            diagonal = std::mem::replace(&mut row[i + 1], cost);
        }
    }
    row[to.len()]
}
