# SPDX-License-Identifier: GPL-2.0-or-later
CFLAGS += -O2 -Wall $(KHDR_INCLUDES)

TEST_GEN_PROGS := stacktrace_setup_test walk_test
TEST_GEN_PROGS += lend_test
LOCAL_HDRS := ../unwind_user/sampler.h

include ../lib.mk

$(OUTPUT)/walk_test: CFLAGS += -fomit-frame-pointer -Wa,--gsframe
$(OUTPUT)/lend_test: CFLAGS += -fomit-frame-pointer -Wa,--gsframe
