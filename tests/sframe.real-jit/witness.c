// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A JVMTI agent that is told of each method just before ours is.  By the time that
 * the JVM says that one is gone, its address can be in use again, so it must have no rule.
 */
#include <jvmti.h>
#include <stdio.h>
#include <string.h>

#include "decode.h"
#include "registry.h"

#define MOST_FREED 4096

static const char *last_loaded, *freed[MOST_FREED];
static long nr_covered, nr_freed, nr_reused, nr_stale;

static bool has_rule(const void *code)
{
	struct sframe_memory everything = { .size = SIZE_MAX, .budget = INT32_MAX };
	struct registration range;
	struct sframe_table table;
	struct sframe_rule rule;

	return find_registered(code, &range) &&
	       sframe_open(&table, &everything, range.table_start, range.table_end - range.table_start) == SFRAME_OK &&
	       sframe_lookup(&table, (uintptr_t)code, &rule) == SFRAME_OK;
}

static void JNICALL loaded(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code, jint map_length,
			   const jvmtiAddrLocationMap *map, const void *details)
{
	nr_covered += last_loaded && has_rule(last_loaded);
	last_loaded = code;
	for (long i = 0; i < MOST_FREED; i++) {
		if (freed[i] >= last_loaded && freed[i] < last_loaded + size) {
			freed[i] = NULL;
			nr_reused++;
		}
	}
}

static void JNICALL unloaded(jvmtiEnv *jvmti, jmethodID method, const void *code)
{
	freed[nr_freed++ % MOST_FREED] = code;
	nr_stale += has_rule(code);
}

static void JNICALL ended(jvmtiEnv *jvmti, JNIEnv *jni)
{
	printf("%ld covered, %ld freed, %ld reused, %ld stale\n", nr_covered, nr_freed, nr_reused, nr_stale);
	fflush(stdout);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *jvm, char *options, void *reserved)
{
	const jvmtiEventCallbacks callbacks = {
		.CompiledMethodLoad = loaded, .CompiledMethodUnload = unloaded, .VMDeath = ended,
	};
	jvmtiEnv *jvmti;

	return (*jvm)->GetEnv(jvm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
	       (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){ .can_generate_compiled_method_load_events = 1 }) ||
	       (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)) ||
	       (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL) ||
	       (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_COMPILED_METHOD_UNLOAD, NULL) ||
	       (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}
