/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the preloaded library tells libsframe-jit of a runtime that knows of neither.  This is no ABI. */
#ifndef JIT_HOOKS_H
#define JIT_HOOKS_H

#include <stddef.h>

#define HOOKS_SYMBOL "sframe_jit_private_hooks"
#define HOOKS_VERSION "SFRAME_JIT_PRIVATE"

struct hooks {
	/* After __register_frame(), and before __deregister_frame(). */
	void (*add_frames)(const void *eh_frame);
	void (*remove_frames)(const void *eh_frame);

	/* The memory has been made readable and executable, and is not writable. */
	void (*look_at_code)(const void *start, size_t size);

	/* It is about to be unmapped, or to change unseen.  Takes no lock unless it has been looked at. */
	void (*forget_code)(const void *start, size_t size);

	/* New memory that stays writable, and a moment at which code has been put into any such. */
	void (*add_arena)(const void *start, size_t size);
	void (*look_at_arenas)(void);

	/* Wait for the JVM of this handle to start, and have it report its code.  Can be NULL. */
	void (*follow_hotspot)(void *libjvm);
};

#endif
