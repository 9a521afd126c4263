-- For one handler, since MySQL seeks a range only by constants.
SELECT {n} AS n,
    (SELECT h.paused_all FROM {handlers} h WHERE h.namespace = {namespace} AND h.name = {name}) AS is_paused,
    (SELECT l.available_at FROM {executions} l {by executions_ready}
     WHERE l.namespace = {namespace} AND l.name = {name} AND l.parked = 0 AND l.available_at <= {instant}
     ORDER BY l.available_at DESC, l.serial DESC LIMIT 1) AS due_at,
    (SELECT l.available_at FROM {executions} l {by executions_ready}
     WHERE l.namespace = {namespace} AND l.name = {name} AND l.parked = 0
        AND l.available_at > {instant} AND l.available_at <= {instant} + {horizon}
     ORDER BY l.available_at, l.serial LIMIT 1) AS next_at,
    {now} AS now;
