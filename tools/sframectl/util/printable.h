/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Names that are safe to print. */
#ifndef UTIL_PRINTABLE_H
#define UTIL_PRINTABLE_H

/* A copy of NAME with control characters, backslashes and bad UTF-8 as \ooo. */
char *printable(const char *name);

/* The same for a function's name, which keeps its backslashes: PHP parts namespaces with them. */
char *readable(const char *name);

#endif
