/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the programs and libraries that the oracle steps through share. */
#ifndef CASES_H
#define CASES_H

#include <stdlib.h>

#define FRAME __attribute__((noipa))

/* Keeps the call before it from being a tail call, and OBJECT on the stack. */
#define KEEP(object) __asm__ volatile("" : : "r"(object) : "memory")

#define must(ok) ((ok) ? (void)0 : _Exit(3))

/* In frames.c, which is in the program and in a library. */
int leaf(int value);
void frames(void);
void through_frames(void (*callback)(void));

/* In library.c. */
int in_library(int value);
int by_address(int value);
int chosen(int value);

/* In signals.c. */
void signals(void);
void catch_interrupts(void);

/* In control.c. */
void jumps(void);
void contexts(void);
void children(void);
void threads(void);

#endif
