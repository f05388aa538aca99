# SPDX-License-Identifier: GPL-3.0-or-later
# The dearest walks that a process can ask for.

$(call programs,cost/dearest,$(table))
