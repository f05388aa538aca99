/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The files that "sframectl cache" covers without their being named.  Both complain of what they cannot find. */
#ifndef COMMANDS_WANTED_H
#define COMMANDS_WANTED_H

#include "store/scope.h"

/* What the programs among the arguments need. */
void want_libraries(struct scope *scope);

/* What the process has mapped as code.  Return the number of errors. */
size_t want_mapped_files(struct scope *scope, pid_t pid);

#endif
