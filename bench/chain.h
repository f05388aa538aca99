/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A library of different functions that call one another, and what a walk of them must give. */
#ifndef CHAIN_H
#define CHAIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A frame's cost is the difference between these two depths, shared out. */
#define SHALLOW 10
#define DEEP 110

/* Call LEAF from under DEPTH functions, one of the two above. */
typedef void chain_function(unsigned int depth, void (*leaf)(void));
chain_function chain;

chain_function *load_chain(const char *path);

/*
 * Do FRAMES, once they reach the chain, go on as backtrace() does?  To its end
 * if WHOLE, and otherwise to the end of the chain.  Call this from the leaf.
 */
bool stack_is_right(const uint64_t *frames, size_t depth, bool whole);

#endif
