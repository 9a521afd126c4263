-- For each handler: whether it is paused, whether an execution is available, and when the next will be.
SELECT r.n,
    (SELECT h.paused_all FROM {handlers} h WHERE h.namespace = {namespace} AND h.name = r.name) AS is_paused,
    (SELECT l.available_at FROM {executions} l {by executions_ready}
     WHERE l.namespace = {namespace} AND l.name = r.name AND l.parked = 0 AND l.available_at <= {instant}
     ORDER BY l.available_at DESC, l.serial DESC LIMIT 1) AS due_at,
    (SELECT l.available_at FROM {executions} l {by executions_ready}
     WHERE l.namespace = {namespace} AND l.name = r.name AND l.parked = 0
        AND l.available_at > {instant} AND l.available_at <= {instant} + {horizon}
     ORDER BY l.available_at, l.serial LIMIT 1) AS next_at,
    {now} AS now
FROM {rows};
