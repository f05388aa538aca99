/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Judge each step, and list where the kernel's chain was not the true one. */
#ifndef TALLY_H
#define TALLY_H

#include "shadow.h"

/* A thread's steps since its last exact one.  What follows them decides how they count. */
struct inexact_run {
	size_t length, capacity;
	size_t *findings;
};

/* Read lines of "START END FILE": the rows of FILE's table that are known to be wrong. */
void read_known_wrong_rows(const char *path);

/* From now on, write a line to PATH for each step: how many of the true frames the walk has. */
void log_true_frames(const char *path);

void judge(pid_t thread, struct inexact_run *run, const struct walk *walk, const struct chain *chain);
void end_run(struct inexact_run *run);

/* The run has led up to a switch of stacks, by the instruction at PC. */
void count_as_switch(pid_t thread, struct inexact_run *run, uint64_t pc);

void print_tally(void);

#endif
