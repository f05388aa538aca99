# SPDX-License-Identifier: GPL-3.0-or-later
# Reads perf script's samples on entry to the timer interrupt, which the kernel
# walked, and on exit, which perf unwound by DWARF.  Compares the two of each
# interrupt, wherever DWARF reached the bottom of the stack.  clone3 alone is not
# that: DWARF also stops there in the parent, for want of CFI.

BEGIN { RS = ""; FS = "\n" }

{
	# Keys sort by thread, and then by time.
	split($1, heading, " ")
	key = sprintf("thread %09d at %017.6f", heading[1], heading[2])
	thread[key] = heading[1] + 0
	time[key] = heading[2] + 0
	if ($1 ~ /_entry/)
		walked[key] = $0
	else if ($0 ~ / (__libc_start_main[^\n]*\n[^\n]*|start_thread\n[^\n]*clone3)$/ && $0 !~ / do_exit\n/)
		unwound[key] = $0
	order[NR] = key
}

function user_frames(sample, frames,    lines, word, count, depth, i) {
	count = split(sample, lines, "\n")
	for (i = 2; i <= count; i++) {
		split(lines[i], word, " ")
		if (word[1] !~ /^ffff.{12}$/)
			frames[++depth] = strtonum("0x" word[1])
	}
	return depth
}

# perf prints DWARF's return addresses less one.
function agree(ours, theirs,    a, b, depth, i) {
	depth = user_frames(theirs, b)
	if (user_frames(ours, a) != depth)
		return 0
	for (i = 1; i <= depth; i++)
		if (a[i] != b[i] && a[i] != b[i] + 1)
			return 0
	return 1
}

END {
	asort(order)
	for (n = 2; n <= NR; n++) {
		before = order[n - 1]
		now = order[n]
		if (!(now in unwound) || !(before in walked) || thread[now] != thread[before] ||
		    time[now] - time[before] > 0.002)
			continue
		# _fini has no .eh_frame, so there DWARF mode guesses, and skips the caller.
		if (walked[before] ~ / _dl_fini\n/ && unwound[now] !~ / _dl_fini\n/)
			continue
		if (agree(walked[before], unwound[now]))
			same++
		else if (different++ < 2)
			print walked[before] "\n" unwound[now]
	}
	print same + 0, "same,", different + 0, "different"
}
