<?php
// SPDX-License-Identifier: GPL-3.0-or-later
function depth(int $n): int { return $n < 2 ? 1 : depth($n - 1) + depth($n - 2); }

for ($round = 0;; $round++) {
    $values = array_map(fn($n) => depth($n) * $round % 101, range(8, 16));
    sort($values);
    if ($round == 200)
        echo "ready\n";
}
