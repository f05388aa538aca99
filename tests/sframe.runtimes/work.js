// SPDX-License-Identifier: GPL-3.0-or-later
// A hot loop under a few calls, through one of V8's built-in functions.
function hot(value) {
    for (let i = 0; i < 2000; i++)
        value = (value * 31 + i) | 0;
    return value;
}

function descend(depth, value) {
    return depth ? [value].map(each => descend(depth - 1, each))[0] : hot(value);
}

let value = 0;
for (let round = 0; ; round++) {
    value = descend(5, value);
    if (round === 2000)
        require('fs').writeSync(1, value + '\n');
}
