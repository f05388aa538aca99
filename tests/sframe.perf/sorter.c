// SPDX-License-Identifier: GPL-3.0-or-later
/* Sort with libc's qsort and another library's comparison, for some processor time. */
#include <stdlib.h>
#include <time.h>

#define COUNT 64

int compare_weights(const void *a, const void *b);
int sort_all(int milliseconds);

int sort_all(int milliseconds)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
	unsigned int values[COUNT] = { 0 }, next = 1;

	while (clock() < end) {
		for (int repeat = 0; repeat < 200; repeat++) {
			for (int i = 0; i < COUNT; i++)
				values[i] = next = next * 1103515245 + 12345;
			qsort(values, COUNT, sizeof(values[0]), compare_weights);
		}
	}
	return compare_weights(values, values + COUNT - 1) > 0;
}
