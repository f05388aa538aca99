// SPDX-License-Identifier: GPL-3.0-or-later
// Keep a Rust program busy for argv[1] seconds.
use std::collections::BTreeMap;
use std::time::Instant;

fn main() {
    let seconds: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let start = Instant::now();

    while start.elapsed().as_secs_f64() < seconds {
        let map: BTreeMap<_, _> = (0..50000u64).map(|i| (format!("{:x}", i * 7919), i)).collect();
        std::hint::black_box(map);
    }
}
