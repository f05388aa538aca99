# SPDX-License-Identifier: GPL-3.0-or-later
# Standard input has a line for each kind of walk: its name, the stock cost and ours.
set table $costs
plot '/dev/stdin' using (sprintf('"%s"', strcol(1))):2:3 with table
unset table

set terminal svg size 560,320 font 'sans,13' background 'white'
set output output
set title 'Guest instructions for a frame, in a stack of 100 different functions'
set key top left reverse Left
set border 3
set tics nomirror
set xtics scale 0
set xrange [-0.6:1.6]
set yrange [0:*]
set offsets 0, 0, graph 0.1, 0
set style fill solid noborder
set boxwidth 0.3

plot $costs using ($0 - 0.16):2 with boxes linecolor '#8a94a0' title 'frame pointers, stock kernel', \
     '' using ($0 + 0.16):3 with boxes linecolor '#1f6fb2' title 'SFrame, cached', \
     '' using ($0 - 0.16):2:(sprintf('%.0f', $2)) with labels offset 0,0.6 notitle, \
     '' using ($0 + 0.16):3:(sprintf('%.0f', $3)) with labels offset 0,0.6 notitle, \
     '' using 0:(0):xtic(1) with dots linecolor 'white' notitle
