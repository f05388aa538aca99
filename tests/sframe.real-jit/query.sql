-- SPDX-License-Identifier: GPL-3.0-or-later
-- For "postgres --single", which reads a statement a line.  The last runs until it is ended.
set jit_above_cost = 0;
create view work as select a, (a * 3 + b) % 7 + (a # b) * 5 - (b & 255) * (a | 3) + case when a > b then a - b else b / 3 end as value from generate_series(1::int8, 10000) a, generate_series(1::int8, 10000) b;
select sum(value) from (select value from work limit 1000) few;
select sum(value) from work;
