(* SPDX-License-Identifier: GPL-3.0-or-later *)
(* Calls C and the collector all the time.  With an argument, it does so on the stack of an effect handler. *)

type _ Effect.t += Pause : unit Effect.t

let[@inline never] work size =
  let table = Hashtbl.create 16 in
  for key = 1 to size do
    Hashtbl.replace table (Printf.sprintf "%d" (key * key), key) [ key ]
  done;
  Hashtbl.length table

let[@inline never] inner size = 1 + work size

let[@inline never] repeat between =
  while inner 1500 > 0 do
    between ()
  done

let[@inline never] handle body =
  match body () with
  | () -> ()
  | effect Pause, rest -> Effect.Deep.continue rest ()

let () =
  print_endline "ready";
  if Array.length Sys.argv > 1 then handle (fun () -> repeat (fun () -> Effect.perform Pause)) else repeat ignore;
  print_endline "done"
