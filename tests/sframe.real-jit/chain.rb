# SPDX-License-Identifier: GPL-3.0-or-later
# Ruby calls C, which calls Ruby again.
def depth(n) = n < 2 ? 1 : depth(n - 1) + depth(n - 2)
def inner(round) = (8..16).sort_by { |n| (depth(n) * round) % 101 }.first

$stdout.sync = true
1.step do |round|
  value = inner(round)
  puts value if round == 200
end
