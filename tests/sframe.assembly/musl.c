// SPDX-License-Identifier: GPL-3.0-or-later
/* The argument is how many numbers to print, read back and sort. */
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

static size_t count;
static regex_t number;

void prepare(const char *argument)
{
	count = atol(argument);
	if (regcomp(&number, "^-?[0-9]+\\.[0-9]+ ", REG_EXTENDED))
		abort();
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void work(void)
{
	double *values = calloc(count, sizeof(*values));

	for (size_t i = 0; values && i < count; i++) {
		char text[64];

		snprintf(text, sizeof(text), "%.3Lf %zu", sin(i) * expl(i % 7), i);
		if (regexec(&number, text, 0, NULL, 0) || sscanf(text, "%lf", &values[i]) != 1)
			abort();
	}
	if (!values || write(STDOUT_FILENO, "", 0))
		abort();
	qsort(values, count, sizeof(*values), compare);
	free(values);
}
