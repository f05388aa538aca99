/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The environment in which runtimes describe their generated code, and name it. */
#ifndef LEND_ENVIRONMENT_H
#define LEND_ENVIRONMENT_H

#include "util/problem.h"

/* Set it for this process's children.  What the user has set stays. */
bool set_jit_environment(struct problem *problem);

#endif
