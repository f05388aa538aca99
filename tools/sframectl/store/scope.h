/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The files and directories that a run of "sframectl cache" is to cover. */
#ifndef STORE_SCOPE_H
#define STORE_SCOPE_H

#include "util/files.h"
#include "util/problem.h"

#define PENDING_NAME "pending"

/* Every path begins with the root, and has no links in it. */
struct scope {
	const char *root;
	path_list arguments, sorted_arguments;
	path_list others;	/* What those need, and what earlier runs were to cover and did not finish. */
	bool is_system;
};

/* If ARGUMENTS is NULL, cover the system.  Complain of those that lead nowhere, and count them. */
size_t find_scope(struct scope *scope, const char *root, char **arguments);
void free_scope(struct scope *scope);

/* With a root, a path is as that system would see it, unless it already leads there.  NULL for a bad link. */
char *resolve_argument(const char *root, const char *argument);

bool is_argument(const struct scope *scope, const char *path);
bool is_under_argument(const struct scope *scope, const char *path);

/* The store holds a run's scope from its start to its end, so that the next can finish it. */
bool inherit_scope(struct scope *scope, const char *directory, struct problem *problem);
bool record_scope(const struct scope *scope, const char *directory, struct problem *problem);
bool retire_scope(const char *directory, struct problem *problem);

#endif
