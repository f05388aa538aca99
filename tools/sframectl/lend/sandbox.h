/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Take away from this process all that parsing a file does not need. */
#ifndef LEND_SANDBOX_H
#define LEND_SANDBOX_H

#include <stdint.h>

#include "util/problem.h"

struct limits {
	unsigned int seconds;
	uint64_t bytes;
};

/* Close every descriptor but these two, which can be the same. */
void close_all_but(int first, int second);

/* Afterwards it can only compute, allocate, write to OUTPUT and exit.  It dies with its parent. */
bool enter_sandbox(int output, const struct limits *limits, struct problem *problem);

#endif
