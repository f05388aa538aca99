# SPDX-License-Identifier: GPL-2.0-or-later
CFLAGS += -O2 -Wall $(KHDR_INCLUDES)

TEST_GEN_PROGS := stacktrace_setup_test

include ../lib.mk
