/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The machine as a whole, and what this process may use of it. */
#ifndef PROCESS_MACHINE_H
#define PROCESS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>

/* The sysctl kernel.NAME, or OTHERWISE if that cannot be read. */
long kernel_setting(const char *name, long otherwise);

size_t count_processors(void);
bool has_capability(int capability);

#endif
