-- The function, which is in the migrations, keeps its plans even behind a pooler.
SELECT number AS n, held_by AS holder, fence AS token, since AS acquired_at, remaining, is_ahead FROM {bid}({rows});
