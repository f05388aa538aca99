// SPDX-License-Identifier: GPL-3.0-or-later
/* Two functions for any CPython.  They need only its stable ABI, and so none of its headers. */
#include <stddef.h>

#define ONE_ARGUMENT 8

struct method {
	const char *name;
	void *(*call)(void *self, void *argument);
	int flags;
	const char *text;
};

void *PyCFunction_NewEx(const struct method *method, void *self, void *module);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *state);
void *PyLong_FromLong(long value);
void *PyObject_CallNoArgs(void *callable);
void Py_DecRef(void *object);

void *extension_function(int nr);

static void *relay(void *self, void *callable)
{
	Py_DecRef(PyObject_CallNoArgs(callable));
	return PyLong_FromLong(0);
}

static void *unlocked(void *self, void *unused)
{
	void *state = PyEval_SaveThread();

	for (volatile int left = 3000000; left;)
		left--;
	PyEval_RestoreThread(state);
	return PyLong_FromLong(0);
}

void *extension_function(int nr)
{
	static const struct method methods[] = { { "relay", relay, ONE_ARGUMENT }, { "unlocked", unlocked, ONE_ARGUMENT } };

	return PyCFunction_NewEx(&methods[nr], NULL, NULL);
}
