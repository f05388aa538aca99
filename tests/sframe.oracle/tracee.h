/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Look at a stopped thread. */
#ifndef TRACEE_H
#define TRACEE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "machine.h"

uint64_t peek(pid_t thread, uint64_t addr);
uint64_t auxiliary_value(pid_t thread, uint64_t type);

/* For a function that NOW has just entered; both as if a call had pushed it. */
uint64_t return_address(pid_t thread, const struct state *now);
uint64_t return_slot(const struct state *now);

/* Does the line of /proc/PID/maps for ADDR contain NAME? */
bool is_mapped_as(pid_t thread, uint64_t addr, const char *name);

/* Has THREAD a handler for SIGNAL, and not blocked it? */
bool would_handle(pid_t thread, int signal);

/* Is this what a system call returns, to a tracer's eyes, that SA_RESTART repeats? */
bool asks_for_restart(uint64_t result);

#endif
