# SPDX-License-Identifier: GPL-3.0-or-later
# usage: LC_ALL=C awk -v side=PIXELS -v frames=N -f film.awk
# Write a film of moving, noisy waves in the YUV4MPEG2 format.
BEGIN {
	printf "YUV4MPEG2 W%d H%d F25:1 Ip C420jpeg\n", side, side
	for (frame = 0; frame < frames; frame++) {
		print "FRAME"
		for (y = 0; y < side * 1.5; y++)
			for (x = 0; x < side; x++)
				printf "%c", 110 + 60 * sin((x + 1.3 * frame) / 5) * cos(x * y / 300 + frame / 7) + 20 * rand()
	}
}
