-- The check of a fenced commit among several primaries. The savepoint fails if the transaction has already ended.
SAVEPOINT leader_fence;
RELEASE SAVEPOINT leader_fence;

{update};
SET @leader_changed = {changed};

SELECT COUNT(*) INTO @leader_ours FROM {fences} WHERE {ours} FOR UPDATE;

-- A snapshot that lacks this election may also lack what the former holder committed.
SELECT COUNT(*) * @leader_ours INTO @leader_ours FROM {fences} WHERE {ours};

SET @leader_fence = @leader_ours AND @leader_changed;
