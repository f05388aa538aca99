/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A lender that runs beside a recording. */
#ifndef PROFILE_LENDING_H
#define PROFILE_LENDING_H

#include <stdbool.h>
#include <sys/types.h>

struct side_lender {
	pid_t pid;		/* 0 if there is none. */
	int news;		/* As in struct lending; or -1. */
	bool is_lending;
	char *maps;		/* A directory of its own for its perf maps, or NULL. */
};

/* If the lender cannot begin, it says why. */
void start_side_lender(struct side_lender *lender, bool is_of_all, bool keeps_maps);

/* Call this once NEWS can be read. */
void take_news(struct side_lender *lender);

/* Return when its perf maps are whole. */
void stop_side_lender(struct side_lender *lender);

/* Wait for it to keep its last tables and give its account. */
void end_side_lender(struct side_lender *lender);

#endif
