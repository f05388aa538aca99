// SPDX-License-Identifier: GPL-3.0-or-later
// usage: node chain.js SECONDS
function hot(value) {
  for (let i = 0; i < 200000; i++)
    value = (Math.imul(value, 31) + i) | 0;
  return value;
}

function outer(value) {
  return [value].map(hot)[0] + 1;
}

const end = Date.now() + 1000 * process.argv[2], last = 100 * (process.env.SCALE ?? 1);
for (let round = 0, value = 0; round <= last || Date.now() < end; round++) {
  value = outer(value);
  if (round == last)
    require("fs").writeSync(1, "value " + value + "\n");
}
