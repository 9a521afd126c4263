-- The function keeps its plans even behind a pooler. A prepared statement's numbers would come back in binary.
SELECT number::text AS n, held_by::text AS holder, fence::text AS token, since::text AS acquired_at,
    remaining::text AS remaining, is_ahead::text AS is_ahead
FROM {bid}({namespace}, {node}, {address}, {names}::text[], {keys}::text[], {slots}::bigint[], {holders}::bigint[],
    {spans}::bigint[], {min_leases}::bigint[]);
