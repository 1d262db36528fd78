-- For wrk: a thousand agents take turns to pay. Each call has an id of its own, and every tenth agent asks for too much.
-- Aura gets each call as an event of the agent's session and, if it was allowed, its result a turn later. OPA gets the
-- same calls' arguments. The script's arguments are `aura` or `opa`, and a number that no other run has.

local AGENTS = 1000
local is_aura, head
local sessions, recipients = {}, {}
local sent = 0

function init(args)
  is_aura = args[1] == "aura"
  head = wrk.format("POST"):sub(1, -3) .. "Content-Length: "
  math.randomseed(tonumber(args[2]))
  for agent = 0, AGENTS - 1 do
    -- Random names, so that neighbours in time are not neighbours in a store's index.
    sessions[agent] = string.format("%08x%08x", math.random(0, 2 ^ 31 - 1), math.random(0, 2 ^ 31 - 1))
    recipients[agent] = "payee-" .. sessions[agent] .. "@corp.example"
  end
end

local function next_body()
  local agent, turn = sent % AGENTS, math.floor(sent / AGENTS)
  local is_denied, id = agent % 10 == 9, math.floor(turn / 2)
  sent = sent + 1
  if turn % 2 == 1 then
    if is_denied or not is_aura then return next_body() end
    return string.format('{"session":"%s","type":"result","id":"call-%d","value":{"paid":true}}', sessions[agent], id)
  end
  local amount = (is_denied and 500 or 0) + (agent + id) % 499
  local args = string.format('{"amount":%d.25,"recipient":"%s","currency":"EUR"}', amount, recipients[agent])
  if not is_aura then return args end
  return string.format('{"session":"%s","type":"call","id":"call-%d","tool":"pay0","args":%s}', sessions[agent], id, args)
end

function request()
  local body = next_body()
  return head .. #body .. "\r\n\r\n" .. body
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests":%d,"seconds":%f,"p99":%f,"errors":%d}', summary.requests, summary.duration / 1e6,
    latency:percentile(99) / 1e6, errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
