# SPDX-License-Identifier: GPL-3.0-or-later

test-programs: $(t)/agreement/agreement $(t)/agreement/live
$(eval $(call program,flow/libstepper.so,stepper,-shared -fPIC $(bind_now) -Xlinker -Bsymbolic $(sframectl_flags) \
  $(decoder)/step.c $(common)/lib/check.c $(shared_table) $(table_libraries),$(shared_table) $(decoder)/step.c))
$(call programs,flow/forms flow/hasty,$(sframectl_flags) $(shared_table) $(table_libraries),$(shared_table))

remote_sources := $(decoder)/step.c $(addprefix $(sframectl_dir)/,elf/symbols.c util/allocate.c)
$(call programs,flow/remote,$(sframectl_flags) $(remote_sources) $(shared_table) $(table_libraries),\
  $(remote_sources) $(shared_table))
