/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Paths within the root of another system. */
#ifndef UTIL_ROOT_H
#define UTIL_ROOT_H

/*
 * Return ROOT and then PATH, with its links resolved as if ROOT were "/".  ROOT
 * is empty for "/".  What does not exist is left as it is.  Return NULL and set
 * errno if a link leads nowhere, or loops.
 */
char *resolve_in_root(const char *root, const char *path);

/* The reverse: what follows ROOT in a PATH that that gave. */
const char *path_in_root(const char *root, const char *path);

#endif
