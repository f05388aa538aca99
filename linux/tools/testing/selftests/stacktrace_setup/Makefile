# SPDX-License-Identifier: GPL-2.0-or-later
CFLAGS += -O2 -Wall $(KHDR_INCLUDES)

TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
LOCAL_HDRS := ../unwind_user/sampler.h

include ../lib.mk

$(OUTPUT)/walk_test $(OUTPUT)/lend_test: CFLAGS += -fomit-frame-pointer -Wa,--gsframe
