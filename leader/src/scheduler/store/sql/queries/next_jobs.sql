-- For each handler: whether a job of ours is due, and when the next will be.
SELECT r.n,
    (SELECT l.next_at FROM {jobs} l {by jobs_ready}
     WHERE l.namespace = {namespace} AND l.name = r.name AND l.paused = 0 AND l.hash % {shards} IN ({owned})
        AND l.next_at <= {instant}
     ORDER BY l.next_at, l.serial LIMIT 1) AS due_at,
    (SELECT l.next_at FROM {jobs} l {by jobs_ready}
     WHERE l.namespace = {namespace} AND l.name = r.name AND l.paused = 0 AND l.hash % {shards} IN ({owned})
        AND l.next_at > {instant} AND l.next_at <= {instant} + {horizon}
     ORDER BY l.next_at, l.serial LIMIT 1) AS next_at,
    {now} AS now, NULL AS live
FROM {rows};
