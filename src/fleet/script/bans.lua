-- The operator's bans. Each write gets a number, so that a server reads only those that it has not seen.
-- Which of two records wins is for the servers to say: one that reads an older record than its own writes its own again.

function operations.bans(operation)
  for _, write in ipairs(operation.writes) do
    call('HSET', PREFIX .. 'bans', write[1], write[2])
    call('ZADD', PREFIX .. 'ban_numbers', call('INCR', PREFIX .. 'last_ban_number'), write[1])
  end
  for _, target in ipairs(operation.forget) do
    call('HDEL', PREFIX .. 'bans', target)
    call('ZREM', PREFIX .. 'ban_numbers', target)
  end
  local news = call('ZRANGEBYSCORE', PREFIX .. 'ban_numbers', '(' .. operation.seen, '+inf', 'WITHSCORES', 'LIMIT', 0, operation.most)
  local answer = { 'bans', news[#news] or tostring(operation.seen) }
  for index = 1, #news, 2 do
    table.insert(answer, call('HGET', PREFIX .. 'bans', news[index]))
  end
  return answer
end
