/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Run a program whose failure costs only what it would have added. */
#ifndef UTIL_RUN_H
#define UTIL_RUN_H

/* Wait for it, and show only its errors.  PROGRAM is looked for in PATH. */
void run_quietly(const char *program, const char *const *arguments);

#endif
