/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * How a test program reports: a PASS or FAIL line for each check, and END
 * last, without which the suite does not believe the rest.
 */
#ifndef CHECK_H
#define CHECK_H

#include <stdbool.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

bool check(bool ok, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool check_equal(long got, long want, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Run BODY in a child of fork, and return whether it returned true. */
bool in_child(bool (*body)(void));

/* Return this from main. */
int checks_done(void);

/* For set-up that is not what is being tested: exit if it fails. */
#define require(ok) ((ok) ? (void)0 : require_failed(#ok, __FILE__, __LINE__))
_Noreturn void require_failed(const char *what, const char *file, int line);

#endif
