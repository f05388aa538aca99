// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdio.h>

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

static char *describe_location(char *out, const char *label, const struct sframe_location *at)
{
	char base[16] = "cfa";

	if (at->base == SFRAME_UNCHANGED)
		return out + sprintf(out, "%s=same", label);
	if (at->base == SFRAME_FROM_REG)
		sprintf(base, "r%u", at->reg);
	return out + sprintf(out, at->deref ? "%s=[%s%+d]" : "%s=%s%+d", label, base, at->offset);
}

const char *describe_lookup(const struct sframe_table *table, u64 pc)
{
	static char text[160];
	struct sframe_rule rule;
	enum sframe_status status = sframe_lookup(table, pc, &rule);
	char *end;

	if (status != SFRAME_OK)
		return status_name(status);
	end = describe_location(text, "cfa", &rule.cfa);
	end = describe_location(end, " ra", &rule.ra);
	end = describe_location(end, " fp", &rule.fp);
	sprintf(end, "%s%s", rule.ra_signed ? " signed" : "", rule.signal ? " signal" : "");
	return text;
}
