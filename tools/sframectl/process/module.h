/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The module that lets an unpatched kernel take lent tables. */
#ifndef PROCESS_MODULE_H
#define PROCESS_MODULE_H

#include <stdint.h>
#include <sys/types.h>

#include "util/problem.h"

#define MODULE_NAME "dl_sframe"

/* All but the first two say why the running kernel has none. */
enum module_state {
	MODULE_LOADED,
	MODULE_BUILT,
	MODULE_WRONG_ARCHITECTURE,
	MODULE_KERNEL_TOO_OLD,
	MODULE_NOT_INSTALLED,
	MODULE_LACKS_HEADERS,
	MODULE_NOT_BUILT,
};

/* Is the running kernel an unpatched one, which can take tables only through the module? */
bool needs_module(void);

enum module_state find_module(void);

/* The running kernel's, as "uname -r" prints it. */
const char *kernel_release(void);

/* Does the kernel load only modules that are signed with a key it knows, as under Secure Boot? */
bool demands_signed_modules(void);

/* errno is EKEYREJECTED if the kernel does not know the module's key. */
bool load_module(struct problem *problem);

/* Find the lowest code of THREAD, from *START on, for which a table is lent. */
bool find_lent_text(pid_t thread, uint64_t *start, uint64_t *end);

#endif
