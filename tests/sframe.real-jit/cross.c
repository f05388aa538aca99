// SPDX-License-Identifier: GPL-3.0-or-later
/* From Chain.java into C, and back. */
#include <jni.h>

JNIEXPORT jlong JNICALL Java_Chain_cross(JNIEnv *jni, jclass chain, jlong value);

jlong Java_Chain_cross(JNIEnv *jni, jclass chain, jlong value)
{
	static jmethodID third;

	if (!third)
		third = (*jni)->GetStaticMethodID(jni, chain, "third", "(J)J");
	return (*jni)->CallStaticLongMethod(jni, chain, third, value) + 1;
}
