// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdarg.h>

#include "commands/diagnosis.h"

bool diagnose(struct diagnosis *found, const char *cause, const char *why, ...)
{
	va_list arguments;

	found->cause = cause;
	va_start(arguments, why);
	vsnprintf(found->why, sizeof(found->why), why, arguments);
	va_end(arguments);
	return advise(found, NULL);
}

bool advise(struct diagnosis *found, const char *advice)
{
	found->advice = advice;
	found->command[0] = '\0';
	return true;
}

bool advise_command(struct diagnosis *found, const char *advice, const char *command, ...)
{
	va_list arguments;

	found->advice = found->command_does = advice;
	va_start(arguments, command);
	vsnprintf(found->command, sizeof(found->command), command, arguments);
	va_end(arguments);
	return true;
}

void print_advice(const struct diagnosis *found)
{
	if (found->advice)
		printf("    to do: %s\n", found->advice);
	if (found->command[0])
		printf("        %s\n", found->command);
}

void add_advice(const struct diagnosis *found, json_object *record)
{
	if (found->advice)
		json_set_string(record, "advice", found->advice);
	if (found->command[0])
		json_set_string(record, "command", found->command);
}

void add_diagnosis(const struct diagnosis *found, json_object *record)
{
	if (!found->cause)
		return;
	json_set_string(record, "cause", found->cause);
	json_set_string(record, "why", found->why);
	add_advice(found, record);
}
