// SPDX-License-Identifier: GPL-3.0-or-later
#include "arch/rules.h"
#include "describe.h"

const char *status_name(enum sframe_status status)
{
#define NAME(status) [SFRAME_##status] = #status
	static const char *const names[] = {
		NAME(OK), NAME(BAD_MAGIC), NAME(BAD_VERSION), NAME(BAD_ABI), NAME(BAD_FLAGS),
		NAME(UNSORTED), NAME(TRUNCATED), NAME(TABLE_FAULT), NAME(NO_ENTRY),
		NAME(BAD_ENTRY), NAME(OUTERMOST), NAME(SIGNAL_TRAMPOLINE), NAME(STACK_FAULT),
		NAME(REGISTER_LOST), NAME(BAD_FRAME),
	};

	return names[status];
}

const char *describe_lookup(const struct sframe_table *table, u64 pc)
{
	static char text[RULE_TEXT_SIZE];
	struct sframe_rule rule;
	enum sframe_status status = sframe_lookup(table, pc, &rule);

	if (status != SFRAME_OK)
		return status_name(status);
	format_rule(text, &rule);
	return text;
}
