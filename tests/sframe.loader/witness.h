/* SPDX-License-Identifier: GPL-3.0-or-later */
#ifndef WITNESS_H
#define WITNESS_H

#include <stdbool.h>

struct witness {
	bool in_resolver;
	bool in_constructor;
	bool *in_destructor;	/* Set by the caller: it outlives the library. */
};

struct witness *witness(void);

#endif
