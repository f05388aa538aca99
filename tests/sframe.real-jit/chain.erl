% SPDX-License-Identifier: GPL-3.0-or-later
-module(chain).
-export([main/0]).

depth(N) when N < 2 -> 1;
depth(N) -> depth(N - 1) + depth(N - 2).

rounds(Sum) -> rounds(erlang:phash2(lists:sort([integer_to_list(Sum + depth(N)) || N <- lists:seq(5, 12)]))).

main() -> io:format("ready~n"), rounds(0).
