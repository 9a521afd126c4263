-- leader:records
-- KEYS: a hash of the records by path, whose fields that start with a colon are about the server; an index of the paths.
-- ARGV: the verb, the server's run id, `max_silence` in microseconds, two flags, the replicas to wait for (a number, 'one'
--       or 'all'), and then the verb's own.
local records, index = KEYS[1], KEYS[2]
local verb, run_id, silence = ARGV[1], ARGV[2], tonumber(ARGV[3])
local is_durable, was_in_use, asked = ARGV[4] == '1', ARGV[5] == '1', ARGV[6]
local first = 7

local function field(info, name) return string.match(info, '\n' .. name .. ':([^\r]*)') end
-- `tostring` would round a time.
local function whole(number) return string.format('%.0f', number) end

local replication = redis.call('INFO', 'replication')
if field(replication, 'role') ~= 'master' then
    return redis.error_reply('READONLY the server is a replica')
end
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local _, online = string.gsub(replication, 'state=online', '')
-- The history that this server left when it was promoted.
local forked_from = field(replication, 'master_replid2') or '0'
local server = run_id .. forked_from

-- A primary that loads its own snapshot has such a history too, but has never followed another.
local function was_promoted()
    return string.find(forked_from, '[^0]') and field(redis.call('INFO', 'stats'), 'total_net_repl_input_bytes') ~= '0'
end

-- The latest time at which a server with no trace of us may have had leases.
local function emptied_at()
    local commands = redis.call('INFO', 'commandstats')
    if was_in_use or was_promoted() or redis.call('EXISTS', index) == 1
        or field(redis.call('INFO', 'stats'), 'evicted_keys') ~= '0'
        or string.find(commands, 'cmdstat_flush') or string.find(commands, 'cmdstat_swapdb') then
        return now
    elseif is_durable then
        return 0
    end
    return now - math.max(0, field(redis.call('INFO', 'server'), 'uptime_in_seconds') - 1) * 1000000
end

local state = redis.call('HMGET', records, ':server', ':since', ':lost_at', ':replicas')
local since, lost_at, replicas = tonumber(state[2]), tonumber(state[3]), tonumber(state[4]) or 0
if state[1] ~= server or not since or not lost_at then
    if was_promoted() then
        -- The replicas of the former primary are not this one's.
        replicas = 0
    elseif not state[1] and online == 0 and field(redis.call('INFO', 'stats'), 'sync_full') ~= '0'
        and field(replication, 'repl_backlog_active') == '1' then
        -- Its replica has gone before we could count it.
        replicas = 1
    end
    since, lost_at = now, state[1] and now or emptied_at()
    redis.call('HSET', records, ':server', server, ':since', whole(since), ':lost_at', whole(lost_at), ':replicas', replicas)
elseif now < since then
    -- The clock was set back.
    since, lost_at = now, math.min(now, lost_at)
    redis.call('HSET', records, ':since', whole(since), ':lost_at', whole(lost_at))
end
if online > replicas then
    replicas = online
    redis.call('HSET', records, ':replicas', replicas)
end

-- What was read from one primary can't be written to the next.
local function version(text) return whole(since) .. (text and redis.sha1hex(text) or '') end

local answers = {}
local function read(path)
    local text = redis.call('HGET', records, path)
    answers[#answers + 1] = { path, text, version(text) }
end

local needed = tonumber(asked) or (asked == 'one' and math.min(replicas, 1)) or replicas
if verb == 'read' then
    for n = first, #ARGV do read(ARGV[n]) end
elseif verb == 'list' then
    local paths = redis.call('ZRANGEBYLEX', index, ARGV[first], ARGV[first + 1], 'LIMIT', 0, ARGV[first + 2])
    for _, path in ipairs(paths) do read(path) end
elseif online < needed then
    return redis.error_reply('NOREPLICAS ' .. online .. ' of ' .. needed .. ' replicas are connected')
else
    for n = first, #ARGV, 4 do
        local path, text, wakes = ARGV[n], ARGV[n + 2], ARGV[n + 3]
        local is_unchanged = version(redis.call('HGET', records, path)) == ARGV[n + 1]
        if is_unchanged and text == '' then
            redis.call('HDEL', records, path)
            redis.call('ZREM', index, path)
        elseif is_unchanged then
            redis.call('ZADD', index, 0, path)
            redis.call('HSET', records, path, text)
            -- Only a hint, so a user who may not publish does without.
            if wakes ~= '' then redis.pcall('PUBLISH', 'leader:hints', wakes) end
        end
        answers[#answers + 1] = is_unchanged and 1 or 0
    end
end
return { now, math.max(0, lost_at + silence - now), needed, answers }
