// SPDX-License-Identifier: GPL-3.0-or-later
mod shop {
    #[inline(never)]
    pub fn count() {
        for i in 0..100_000 {
            std::hint::black_box(i);
        }
    }
}

fn main() {
    let start = std::time::Instant::now();
    while start.elapsed().as_secs() < 2 {
        shop::count();
    }
}
