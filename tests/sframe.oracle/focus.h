/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Step through one call alone, in a program whose start would take hours at that pace. */
#ifndef FOCUS_H
#define FOCUS_H

#include <sys/types.h>

#include "shadow.h"

/*
 * Let PROGRAM run up to its second call of FUNCTION, and stop its other threads.  SHADOW
 * gets the call itself, and beyond that the frames of the kernel's walk, which has to be complete.
 */
struct walk_source enter_focus(pid_t program, uint64_t function, struct shadow *shadow);

/* Has the call returned?  If so, the program is let go. */
bool leave_focus(pid_t program, const struct shadow *shadow);

#endif
