-- SPDX-License-Identifier: GPL-3.0-or-later
-- usage: luajit chain.lua SECONDS [flush]
-- Hot loops with frames of different sizes, side traces and calls of C, under a few calls.
-- With "flush", each round has other code at the addresses of the last.
local function make_loop(width)
  local names, steps = {}, {}
  for i = 1, width do
    names[i] = "v" .. i
    steps[i] = ("v%d = v%d * 0.5 + i * %d"):format(i, i, i)
  end
  return assert(loadstring(([[
    local seed = ...
    local %s = %s
    for i = 1, 100000 do
      %s
      if i %% 16 == 0 then v1 = v1 + math.sin(i) elseif i %% 5 == 0 then v2 = v2 / 3 end
    end
    return %s]]):format(table.concat(names, ", "), ("seed, "):rep(width - 1) .. "seed",
                        table.concat(steps, " "), table.concat(names, " + "))))
end

local loops = { make_loop(2), make_loop(7), make_loop(13) }

local function inner(round)
  local value = loops[round % #loops + 1](round)
  if round % 2 == 0 then error({ value }) end
  return value
end

local function outer(round)
  local ok, value = pcall(inner, round)
  return ok and value or value[1]
end

local seconds, sum, round = tonumber(arg[1]), 0, 0
local last = 10 * (os.getenv("SCALE") or 1)
while round <= last or os.clock() < seconds do
  sum = sum + outer(round)
  if round == last then print(sum) io.stdout:flush() end
  if arg[2] == "flush" then jit.flush() end
  round = round + 1
end
