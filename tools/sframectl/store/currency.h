/* SPDX-License-Identifier: GPL-3.0-or-later */
/* How far this system's store is up to date. */
#ifndef STORE_CURRENCY_H
#define STORE_CURRENCY_H

#include <stddef.h>

#include "util/problem.h"

struct currency {
	size_t nr_served;	/* Files that have a stored table. */
	size_t nr_unseen;	/* The system's programs and libraries that no run has read as they are now. */
};

bool store_exists(void);

/* This takes the right to read the list of sources. */
bool find_currency(struct currency *currency, struct problem *problem);

#endif
