-- With the columns of `next_jobs`, so that the two make one statement.
SELECT NULL AS n, NULL AS due_at, NULL AS next_at, {now} AS now, name AS live FROM {handlers}
WHERE namespace = {namespace} AND name = stored_as AND live_until > {instant} AND disabled = 0 AND paused_all = 0;
