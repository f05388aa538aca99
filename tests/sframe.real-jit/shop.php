<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// One known chain, through a method, a built-in function, a closure and a generator.
function hot() {
    for ($i = $sum = 0; $i < 300000; $i++)
        $sum += $i % 7;
    return $sum;
}

function numbers() {
    yield hot();
}

class Basket {
    function total() {
        return array_map(fn($item) => numbers()->current(), [1, 2]);
    }
}

echo "ready\n";
while (true)
    (new Basket)->total();
