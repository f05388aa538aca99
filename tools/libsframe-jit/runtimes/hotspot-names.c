// SPDX-License-Identifier: GPL-3.0-or-later
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "runtimes/hotspot-names.h"

#define LONGEST_NAME 1024

static int perf_map = -1;

/* The name is in a directory that anybody can write to, so the file has to be a new one. */
void open_perf_map(void)
{
	const char *wish = secure_getenv("SFRAME_JIT_PERF_MAP");
	char path[32];

	if (!wish || strcmp(wish, "1"))
		return;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	perf_map = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
}

void name_stub(const struct code *code, const char *name)
{
	if (perf_map >= 0)
		dprintf(perf_map, "%" PRIx64 " %" PRIx64 " %s\n", (uint64_t)code->addr, (uint64_t)code->size, name);
}

/* From "Ljava/util/List;" and "add" to "java.util.List.add".  A class file can have a newline in a name. */
static void name_as_in_java(const struct code *code, const char *class, const char *method)
{
	char name[LONGEST_NAME];

	snprintf(name, sizeof(name), "%.*s.%s", (int)strcspn(class + 1, ";"), class + 1, method);
	for (char *letter = name; *letter; letter++)
		*letter = *letter == '/' ? '.' : (unsigned char)*letter < ' ' ? '?' : *letter;
	name_stub(code, name);
}

void name_method(const struct code *code, jvmtiEnv *jvmti, jmethodID method)
{
	char *class_name = NULL, *method_name = NULL;
	jclass class;

	if (perf_map < 0)
		return;
	if (!(*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) &&
	    !(*jvmti)->GetClassSignature(jvmti, class, &class_name, NULL) &&
	    !(*jvmti)->GetMethodName(jvmti, method, &method_name, NULL, NULL))
		name_as_in_java(code, class_name, method_name);
	(*jvmti)->Deallocate(jvmti, (unsigned char *)class_name);
	(*jvmti)->Deallocate(jvmti, (unsigned char *)method_name);
}
