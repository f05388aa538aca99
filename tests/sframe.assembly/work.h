/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What each program of this suite adds to main.c. */
#ifndef WORK_H
#define WORK_H

/* What ARGUMENT means is the program's own matter. */
void prepare(const char *argument);

/* The oracle steps through this. */
void work(void);

#endif
