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

	found->advice = advice;
	va_start(arguments, command);
	vsnprintf(found->command, sizeof(found->command), command, arguments);
	va_end(arguments);
	return true;
}

void report_advice(const struct diagnosis *found, FILE *text, json_object *record)
{
	if (found->advice) {
		fprintf(text, "    to do: %s\n", found->advice);
		json_set_string(record, "advice", found->advice);
	}
	if (found->command[0]) {
		fprintf(text, "        %s\n", found->command);
		json_set_string(record, "command", found->command);
	}
}

void report_diagnosis(const struct diagnosis *found, FILE *text, json_object *record)
{
	fprintf(text, "    why: %s\n", found->why);
	json_set_string(record, "cause", found->cause);
	json_set_string(record, "why", found->why);
	report_advice(found, text, record);
}
