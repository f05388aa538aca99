# SPDX-License-Identifier: GPL-3.0-or-later
# usage: awk -f fewer-frames.awk STOCK OURS
# Compare two logs of "oracle -t", step by step.  The oracle passes over a step that brings no walk,
# so the logs are matched by address.  Print the numbers of steps: in both, with deep stacks, with
# fewer frames in OURS, and in one log only; and then the addresses of the last two kinds.

NR == FNR { stock_pc[++nr_stock] = $1 ""; stock[nr_stock] = $2; next }
{ our_pc[++nr_ours] = $1 ""; ours[nr_ours] = $2 }

END {
	for (i = j = 1; i <= nr_stock || j <= nr_ours;) {
		if (stock_pc[i] != our_pc[j]) {
			unmatched++
			where = where " " (j > nr_ours || stock_pc[i + 1] == our_pc[j] ? stock_pc[i++] : our_pc[j++])
			continue
		}
		both++
		deep += stock[i] > 3
		if (ours[j] < stock[i]) {
			fewer++
			where = where " " our_pc[j]
		}
		i++
		j++
	}
	print both + 0, deep + 0, fewer + 0, unmatched + 0 where
}
