# SPDX-License-Identifier: GPL-3.0-or-later
# Keep perl busy for $ARGV[0] seconds.
use strict;
use warnings;
use List::Util qw(sum);

while (sum(times) < $ARGV[0]) {
    my %seen = map { (sprintf('%x', $_ * 7919) =~ s/(\d+)/<$1>/gr) => $_ } 1 .. 10000;
    my @keys = sort { $seen{$a} <=> $seen{$b} } keys %seen;
}
