/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * For how long, and for whom, a rule that was read from a table holds.
 */
#ifndef _SFRAME_GENERATION_H
#define _SFRAME_GENERATION_H

#include "ranges.h"

struct sframe_registry;

/* Who else would get the same rules from a table. */
enum sframe_constancy {
	SFRAME_CHANGEABLE,	/* Nobody: it may be another table in the next walk. */
	SFRAME_OWN_COPY,	/* This process, for as long as it is registered. */
	SFRAME_FILE_BYTES,	/* Its relatives too. */
};

/* One state of one process's mappings. */
struct sframe_stamp {
	u64		birth;
	u64		exec_id;
	int		tgid;
	unsigned int	mappings;
};

u64 sframe_new_generation(void);
u64 sframe_derive_generation(u64 generation, u64 first, u64 second);
void sframe_next_generation(struct sframe_registry *registry);
u64 sframe_generation(bool *is_private);
void sframe_keep_rules_private(void);
unsigned int sframe_mappings_count(void);
enum sframe_constancy sframe_table_constancy(const struct sframe_range *range,
					     unsigned int mappings);
bool sframe_table_is_as_in_file(const struct sframe_range *range);
void sframe_take_stamp(struct sframe_stamp *stamp);
bool sframe_stamp_holds(const struct sframe_stamp *stamp);
void sframe_forget_texts(void);

#endif /* _SFRAME_GENERATION_H */
