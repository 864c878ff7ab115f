"""The Lua scripts behind `Mailboxes`. Each runs in Redis as one step.

`Queue.run` starts every script with `queue`, `name` (here, the conversation), `now` and `poke`.
A script's own keys start at KEYS[2], and its arguments at ARGV[3].
"""

from agent_core.durations import DAY
from gateway.queues.leases import LEASE_SECONDS

PAGE = 200  # inbox entries that are read at once
_SEEN_KEYS = 128  # kept for each conversation, to drop redeliveries; Telegram may repeat 100
_SEEN_SECONDS = 2 * DAY
_RATE_SECONDS = 120

# Adds entries to an inbox, but for duplicates and those over the rate limit. Each has one key,
# its rate's counter, and four arguments.
RECEIVE = f"""
local inbox, seen, queued, waiting_since = KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local has_stored = false
local function receive(counter, key, entry, limit, weight)
  if key ~= '' then
    if redis.call('HEXISTS', queued, key) == 1 or redis.call('ZSCORE', seen, key) then
      return 'duplicate'
    end
    redis.call('ZADD', seen, now, key)
  end
  limit, weight = tonumber(limit), tonumber(weight)
  if limit > 0 then
    local used = redis.call('INCRBY', counter, weight)
    redis.call('EXPIRE', counter, {_RATE_SECONDS})
    if used > limit then return used - weight <= limit and 'over' or 'dropped' end
  end
  if key ~= '' then redis.call('HSET', queued, key, name) end
  redis.call('XADD', inbox, '*', 'item', entry)
  has_stored = true
  return 'stored'
end

local receipts = {{}}
for i = 1, #KEYS - 5 do
  receipts[i] = receive(KEYS[5 + i], unpack(ARGV, 4 * i - 1, 4 * i + 2))
end
redis.call('ZREMRANGEBYRANK', seen, 0, -{_SEEN_KEYS + 1})
redis.call('EXPIRE', seen, {_SEEN_SECONDS})
if has_stored then
  redis.call('ZADD', waiting_since, 'NX', now, name)
  poke(0)
end
return receipts
"""

# Adds an entry to an outbox.
SEND = """
local outbox, unsent, entry = KEYS[2], KEYS[3], ARGV[3]
redis.call('XADD', outbox, '*', 'item', entry)
redis.call('INCR', unsent)
poke(0)
"""

# Reads a page of the inbox and, if asked, the first entry of the outbox. Each entry comes as its
# id, its text and its progress.
LOAD = f"""
local inbox, outbox, progress = KEYS[2], KEYS[3], KEYS[4]
local start, with_reply = ARGV[3], ARGV[4] == '1'
local function read(box, side, from, count)
  local entries = {{}}
  for i, entry in ipairs(redis.call('XRANGE', box, from, '+', 'COUNT', count)) do
    local id, fields = entry[1], entry[2]
    entries[i] = {{id, fields[#fields], redis.call('HGET', progress, side .. id) or ''}}
  end
  return entries
end
return {{
  read(inbox, 'in:', start, {PAGE}),
  with_reply and read(outbox, 'out:', '-', 1) or {{}},
  redis.call('XLEN', outbox)
}}
"""

# Swaps inbox entries for replies. The arguments are a count, that many pairs of an entry's id and
# its message's key, and then the replies.
FINISH = """
local inbox, outbox, progress = KEYS[2], KEYS[3], KEYS[4]
local queued, waiting_since, unsent = KEYS[5], KEYS[6], KEYS[7]
local first_reply = 4 + 2 * ARGV[3]
for i = 4, first_reply - 1, 2 do
  redis.call('XDEL', inbox, ARGV[i])
  redis.call('HDEL', progress, 'in:' .. ARGV[i])
  redis.call('HDEL', queued, ARGV[i + 1])
end
for i = first_reply, #ARGV do
  redis.call('XADD', outbox, '*', 'item', ARGV[i])
  redis.call('INCR', unsent)
end
local oldest = redis.call('XRANGE', inbox, '-', '+', 'COUNT', 1)[1]
if oldest then
  redis.call('ZADD', waiting_since, string.match(oldest[1], '%d+'), name)
else
  redis.call('DEL', inbox)
  redis.call('ZREM', waiting_since, name)
end
"""

# Reads a `SendProgress`, of which version 1 is a bare pair.
_PARTS_SENT = """
local function parts_sent(text)
  local progress = cjson.decode(text)
  return progress.parts_sent or progress[1]
end
"""

# Renews the lease, and stores the progress of an entry. The entry must still be there, since
# nothing else would remove its progress. That of an outbox entry never goes back.
SAVE_PROGRESS = f"""
{_PARTS_SENT}
local progress, box = KEYS[2], KEYS[3]
local id, side, value = ARGV[3], ARGV[4], ARGV[5]
redis.call('ZADD', queue, now + {int(LEASE_SECONDS * 1000)}, name)
if not redis.call('XRANGE', box, id, id)[1] then return 0 end
local before = side == 'out:' and redis.call('HGET', progress, side .. id)
if before and parts_sent(before) > parts_sent(value) then return 0 end
redis.call('HSET', progress, side .. id, value)
return 1
"""

# Records that more of an outbox entry's parts were delivered.
RECORD_SENT = f"""
{_PARTS_SENT}
local outbox, progress = KEYS[2], KEYS[3]
local id, value = ARGV[3], ARGV[4]
if not redis.call('XRANGE', outbox, id, id)[1] then return end
local before = redis.call('HGET', progress, 'out:' .. id)
if before and parts_sent(before) >= parts_sent(value) then return end
redis.call('HSET', progress, 'out:' .. id, value)
"""

# Takes an entry out of an outbox.
REMOVE_REPLY = """
local outbox, progress, unsent, id = KEYS[2], KEYS[3], KEYS[4], ARGV[3]
if redis.call('XDEL', outbox, id) == 0 then return end
redis.call('HDEL', progress, 'out:' .. id)
if redis.call('XLEN', outbox) == 0 then redis.call('DEL', outbox) end
if redis.call('DECR', unsent) <= 0 then redis.call('DEL', unsent) end
"""
