// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: PROGRAM ROUNDS ARGUMENT */
#include <stdlib.h>

#include "work.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	prepare(argv[2]);
	for (long left = atol(argv[1]); left > 0; left--)
		work();
	return 0;
}
